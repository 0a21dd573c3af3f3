import { resolve } from "node:path";
import { messageOf, PawlError } from "../../base/errors.ts";
import { statOf } from "../../base/files.ts";
import { FLOW, type FlowInput } from "../../flow/input.ts";
import { BlockedError, DEFAULT_QUEUE, type Run, type Workflow } from "../../kernel/index.ts";
import { summarize } from "../../views/inspect/summary.ts";
import type { RunSummary } from "../../views/types.ts";
import { recordGateVotes } from "../feedback/after-run.ts";
import { localInterpreter } from "../interpreter.ts";
import { Notifier } from "../notify/notifier.ts";
import type { Session } from "../session.ts";
import { hasOwnSerializer } from "../storage.ts";
import { loadModules } from "./modules.ts";
import { tickMaker } from "./ticks.ts";
import { Poller } from "./triggers.ts";

export type WorkerEvent =
  | { type: "took"; id: string; workflow: string; item?: string }
  | { type: "left"; run: RunSummary }
  | { type: "fault"; message: string };

export interface ServeOptions {
  modules: string[];
  queues?: string[];
  concurrency?: number;
  leaseMs?: number;
  /** Overrides the folder in which Markdown runs were started. */
  folder?: string;
  onEvent(event: WorkerEvent): void;
}

export interface Serving {
  queues: string[];
  /** The names of the modules' workflows. */
  workflows: string[];
  /** Whether it takes what `pawl run --queue` and `pawl schedule` start. */
  servesMarkdown: boolean;
  database: string;
  /** Undefined for the default prefix. */
  tablePrefix?: string;
  /** Stops claiming runs, lets the steps in flight finish unless `abort` is set, and releases the worker's runs. */
  stop(options?: { abort?: boolean }): Promise<void>;
}

/** Reports each run that a worker claims or releases. */
class Reporter {
  readonly #session: Session;
  readonly #options: ServeOptions;
  readonly #pending = new Set<Promise<void>>();

  constructor(session: Session, options: ServeOptions) {
    this.#session = session;
    this.#options = options;
  }

  readonly fault = (error: unknown): void => this.#options.onEvent({ type: "fault", message: messageOf(error) });

  wrap(workflow: Workflow): Workflow {
    const body: Workflow["body"] = async (context) => {
      const { id, parent } = context.run;
      const input = workflow.name === FLOW ? (context.input as FlowInput) : undefined;
      const named = input && (input.item?.name.step ?? (await this.#session.plan(input.plan).catch(() => {}))?.name);
      this.#options.onEvent({ type: "took", id, workflow: named ?? workflow.name, item: input?.item?.label });
      try {
        if (parent === null && !input) await this.#checkSerializer(id);
        return await workflow.body(context);
      } finally {
        if (parent === null) this.#track(this.#reportEnd(id, input && (this.#options.folder ?? input.folder)));
      }
    };
    return { ...workflow, body };
  }

  async finish(): Promise<void> {
    await Promise.all(this.#pending);
  }

  /** Blocks a run with another serializer, whose text would often parse without error into the wrong value. */
  async #checkSerializer(id: string): Promise<void> {
    const { kernel, storage } = this.#session;
    const isNeeded = (await kernel.get(id)).labels.serializer === true;
    if (isNeeded === hasOwnSerializer(storage)) return;
    const [run, worker] = isNeeded ? ["a", "none"] : ["no", "one"];
    throw new BlockedError(`The run was started with ${run} serializer, and this worker has ${worker}`, {
      code: "SERIALIZER_MISMATCH",
      hint: "In the worker's module, export the serializer that you pass to `open` as `serializer`. Then resume.",
    });
  }

  #track(work: Promise<void>): void {
    const tracked = work.catch(this.fault).finally(() => this.#pending.delete(tracked));
    this.#pending.add(tracked);
  }

  /** Reports how a run ended, once that is in the database. */
  async #reportEnd(id: string, folder: string | undefined): Promise<void> {
    const { kernel } = this.#session;
    let first: Run | undefined;
    for await (const { run } of kernel.follow(id)) {
      first ??= run;
      if (run.status === "running" && run.owner !== null && run.epoch === first.epoch) continue;
      if (folder !== undefined) await recordGateVotes(this.#session, id);
      return this.#options.onEvent({ type: "left", run: (await summarize(kernel, run, {}, false)).summary });
    }
  }
}

/** Starts a worker for Markdown runs, tasks' schedules, and the workflows that the modules export. */
export async function serve(session: Session, given: ServeOptions): Promise<Serving> {
  const { cwd, env, plans, isShared, database } = session;
  const { modules, queues = [DEFAULT_QUEUE], concurrency, leaseMs } = given;
  const folder = given.folder === undefined ? undefined : resolve(cwd, given.folder);
  if (folder !== undefined && !statOf(folder)?.isDirectory())
    throw new PawlError("USAGE", `--folder names ${folder}, which is not a folder`);
  // Modules load before the kernel is opened, since one may also register an SDK for traces.
  const { workflows, storage, exportsMarkdownRuns } = await loadModules(cwd, modules);
  session.storage = storage;
  const { kernel } = session;
  // The commands store their runs as JSON, which another serializer would misread.
  const servesMarkdown = exportsMarkdownRuns || !hasOwnSerializer(storage);
  const units = await session.units();
  const flow = localInterpreter({ units, records: kernel, kernel, env, folder, plans, isShared, isQueued: true });
  const reporter = new Reporter(session, { ...given, folder });
  await kernel.ready();
  const notifier = new Notifier(session, (event) => event.type === "fault" && given.onEvent(event), folder);
  for (const workflow of servesMarkdown ? [flow as Workflow, ...workflows] : workflows)
    kernel.register(reporter.wrap(notifier.wrap(workflow)));
  const makeTick = tickMaker(session, folder, reporter.fault);
  const worker = kernel.worker({ queues, concurrency, leaseMs, onError: reporter.fault }, makeTick);
  const poller = servesMarkdown ? new Poller(session, { queues, folder, onError: reporter.fault }) : undefined;
  return {
    queues,
    workflows: workflows.map(({ name, version }) => (version === undefined ? name : `${name}@${version}`)),
    servesMarkdown,
    database,
    tablePrefix: storage.tablePrefix,
    async stop(how) {
      await Promise.all([poller?.stop(), worker.stop(how)]);
      await Promise.all([reporter.finish(), notifier.stop()]);
    },
  };
}
