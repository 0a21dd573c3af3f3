import { channel } from "node:diagnostics_channel";
import { PawlError } from "../base/errors.ts";
import { isObject, type JsonObject } from "../base/json.ts";
import { FLOW } from "../flow/input.ts";
import {
  checkCount,
  checkName,
  DEFAULT_QUEUE,
  isWorkflow,
  Kernel,
  type KernelOptions,
  type Run,
  type WorkerOptions,
  type Workflow,
  type WorkflowSpec,
} from "../kernel/index.ts";
import { hasOwnSerializer, OPENED } from "../runs/storage.ts";
import { tracing } from "../telemetry/index.ts";
import { runsWithStatus } from "../views/inspect/list.ts";
import { rowStatus } from "../views/inspect/status.ts";
import { Summarizer } from "../views/model/summarizer.ts";
import { RUN_STATUSES } from "../views/statuses.ts";
import type { RunStatus } from "../views/types.ts";
import { createHandle, type Handle, infoOf, type RunInfo } from "./handle.ts";
import { checkKeys } from "./options.ts";
import type { Pruned, PruneOptions } from "./prune.ts";
import { Signals } from "./signals.ts";
import type {
  AnyWorkflow,
  OpenOptions,
  QueueOptions,
  ScheduleInfo,
  ScheduleOptions,
  StartOptions,
  Worker,
} from "./types.ts";

/** The arguments that follow a workflow. The input may be left out if the workflow needs none. */
type Arguments<Given, Options> = undefined extends Given
  ? [input?: Given, options?: Options]
  : [input: Given, options?: Options];

const START_KEYS = ["idempotencyKey", "queue", "priority", "availableAt", "deadlineAt", "concurrency", "rateLimit"];

/** A connection to Pawl's database, which starts, inspects and executes runs. Get one from `open`. */
export class Pawl {
  readonly #kernel: Kernel;
  readonly #signals: Signals;
  /**
   * Every run that this instance starts gets these labels, so that `pawl worker` can refuse one that it would misread.
   */
  readonly #labels: { serializer?: true };
  /** The workflows that `run` was given are kept, so that this process can continue their runs after a resume. */
  readonly #attended = new Map<string, Workflow>();

  private constructor(kernel: Kernel, options: KernelOptions) {
    this.#kernel = kernel;
    this.#signals = new Signals(kernel);
    this.#labels = hasOwnSerializer(options) ? { serializer: true } : {};
  }

  /** @internal */
  static async open(options: KernelOptions, workflows: readonly AnyWorkflow[] = []): Promise<[Pawl, Kernel]> {
    const [observer, listener] = [tracing(process.env, () => kernel), new Summarizer(() => kernel)];
    const kernel: Kernel = new Kernel({ observer, listener, ...options });
    try {
      for (const workflow of workflows) {
        if (!isWorkflow(workflow))
          throw new PawlError("OPTION_INVALID", "Each of `workflows` must come from defineWorkflow");
        kernel.register(workflow);
      }
      await kernel.ready();
    } catch (error) {
      await kernel.close();
      throw error;
    }
    return [new Pawl(kernel, options), kernel];
  }

  /**
   * Starts a run, executes it in this process, and returns its output. It needs no worker. It throws a `RunError` if
   * the run fails, is blocked or is canceled.
   *
   * @example
   * const report = await pawl.run(summarize, { month: "2026-03" }, { idempotencyKey: "2026-03" });
   */
  async run<Input, Output, Given>(
    workflow: Workflow<Input, Output, Given>,
    ...[input, options = {}]: Arguments<NoInfer<Given>, StartOptions>
  ): Promise<Output> {
    checkKeys("run", options, START_KEYS);
    const start = this.#startOptions(options, { attended: true });
    if (!isWorkflow(workflow as unknown))
      throw new PawlError("OPTION_INVALID", "run needs a workflow from defineWorkflow");
    this.#attended.set(workflow.name, workflow as Workflow);
    const { id, ended } = await this.#kernel.run(workflow as Workflow, input, start);
    const failed = new AbortController();
    ended.catch((error) => failed.abort(error));
    return this.#handle<Output>(id, true).result({ signal: failed.signal });
  }

  /**
   * Puts a run on a queue, for a worker in any process, and returns its handle once the run is stored.
   *
   * @example
   * const handle = await pawl.start(welcome, { email }, { queue: "mail" });
   * const output = await handle.result({ timeout: "1m" });
   */
  async start<Input, Output, Given>(
    workflow: WorkflowSpec<Input, Output, Given>,
    ...[input, options = {}]: Arguments<NoInfer<Given>, QueueOptions>
  ): Promise<Handle<Output>> {
    checkKeys("start", options, [...START_KEYS, "transaction"]);
    const { transaction } = options;
    const start = this.#startOptions(options);
    const id = await (transaction === undefined
      ? this.#kernel.start(workflow as WorkflowSpec, input, start)
      : this.#kernel.startWithin(transaction, workflow as WorkflowSpec, input, start));
    if (!workflow.prepare && workflow.name !== FLOW) this.#signals.markAsCode(id);
    // The application may still roll back, and a handle must not wait for ever for a run that does not exist.
    return this.#handle(id, transaction === undefined);
  }

  /**
   * Returns the handle of the run with this id. If there is no such run, the handle's methods throw `RUN_NOT_FOUND`.
   *
   * @example
   * const status = await pawl.get(id).status();
   */
  get<Output = unknown>(id: string): Handle<Output> {
    return this.#handle(id, false);
  }

  /**
   * Returns the top-level runs that match the filter, newest first. The default limit is 100.
   *
   * @example
   * const failed = await pawl.list({ workflow: "welcome", status: "failed" });
   */
  async list(filter: { workflow?: string; status?: RunStatus; limit?: number } = {}): Promise<RunInfo[]> {
    checkKeys("list", filter, ["workflow", "status", "limit"]);
    if (filter.workflow !== undefined) checkName("A workflow's name", filter.workflow);
    if (filter.status !== undefined && !RUN_STATUSES.includes(filter.status))
      throw new PawlError("OPTION_INVALID", `A status must be one of these: ${RUN_STATUSES.join(", ")}`);
    const limit = Math.min(checkCount("The limit", filter.limit ?? 100), Number.MAX_SAFE_INTEGER);
    // To a program, `waiting` means that the run has parked and holds no process.
    const runs = await runsWithStatus(this.#kernel, { ...filter, limit }, rowStatus);
    return runs.map((run) => infoOf(this.#kernel, run));
  }

  /**
   * Removes the top-level runs that ended longer ago than `olderThan`, with their descendants, logs and stored values.
   *
   * @example
   * const { removed } = await pawl.prune({ olderThan: "30d", statuses: ["completed"] });
   */
  async prune(options: PruneOptions): Promise<Pruned> {
    return (await import("./prune.ts")).prune(this.#kernel, options);
  }

  /**
   * Sends a signal to one run. The signal is kept until the run waits for it, so it may be sent early.
   *
   * @example
   * await pawl.signal(id, "paid", { amount: 49 });
   */
  signal(id: string, name: string, data?: unknown): Promise<void> {
    return this.#signals.send(id, name, data);
  }

  /** Sends a signal to every run that is waiting for it now, and returns the ids of those runs. */
  async sendSignal({ signal, data }: { signal: string; data?: unknown }): Promise<{ workflowRunIds: string[] }> {
    return { workflowRunIds: await this.#kernel.broadcast(signal, data) };
  }

  /**
   * Starts a worker, which executes queued runs of the workflows that `open` was given. It keeps the process alive
   * until it is stopped.
   *
   * @example
   * const worker = pawl.worker({ queues: ["mail"], concurrency: 50 });
   */
  worker(options: WorkerOptions = {}): Worker {
    checkKeys("worker", options, ["queues", "concurrency", "leaseMs", "onError"]);
    const worker = this.#kernel.worker(options);
    return { stop: (how) => worker.stop(how) };
  }

  /**
   * Creates a schedule, or replaces the one with the same name. It fires only while a worker is running.
   *
   * @example
   * await pawl.schedule(digest, { team: "core" }, { cron: "0 9 * * 1", timezone: "Europe/Oslo" });
   */
  async schedule<Input, Given>(
    workflow: WorkflowSpec<Input, unknown, Given>,
    input: NoInfer<Given>,
    options: ScheduleOptions,
  ): Promise<void> {
    checkKeys("schedule", options, ["cron", "timezone", "name", "queue"]);
    await this.#kernel.schedule(workflow as WorkflowSpec, input, {
      ...options,
      name: options.name ?? workflow.name,
      labels: this.#labels,
    });
  }

  /** Removes the schedule with this name. It returns false if there was none. */
  unschedule(name: string): Promise<boolean> {
    return this.#kernel.unschedule(name);
  }

  /** Returns every schedule in the database. */
  async schedules(): Promise<ScheduleInfo[]> {
    return (await this.#kernel.schedules()).map(({ name, workflow, cron, timezone, queue, nextAt, lastRun }) => ({
      ...{ name, workflow, cron, timezone, queue, lastRun },
      nextAt: nextAt === null ? null : new Date(nextAt),
    }));
  }

  /**
   * Stops this instance's workers as `worker.stop` does, and closes the database. A handle or pool that was passed to
   * `open` stays open.
   */
  close(): Promise<void> {
    return this.#kernel.close();
  }

  #startOptions(options: StartOptions, labels?: JsonObject): StartOptions & { labels: JsonObject } {
    if (isObject(options.concurrency)) checkKeys("concurrency", options.concurrency, ["key", "limit"]);
    if (isObject(options.rateLimit)) checkKeys("rateLimit", options.rateLimit, ["key", "limit", "period"]);
    return { ...options, queue: options.queue ?? DEFAULT_QUEUE, labels: { ...this.#labels, ...labels } };
  }

  #handle<Output>(id: string, exists: boolean): Handle<Output> {
    return createHandle(this.#kernel, id, {
      exists,
      signals: this.#signals,
      resumed: (root) => this.#continueHere(root),
    });
  }

  /** Continues a resumed run here if `run` started it, since such a run may have no worker. */
  #continueHere({ id, workflow: name, version, labels }: Run): void {
    const given = this.#attended.get(name);
    const workflow = given && (given.version ?? null) === version ? given : this.#kernel.known(name, version);
    if (labels.attended && workflow) this.#kernel.executeUntilStopped(id, workflow).catch(console.error);
  }
}

/**
 * Opens the database, and creates or upgrades Pawl's tables in it.
 *
 * @example
 * const pawl = await open({ database: "app.db", workflows: [welcome] });
 * await pawl.run(welcome, { email: "ada@example.com" });
 * await pawl.close();
 */
export async function open({ workflows, ...options }: OpenOptions): Promise<Pawl> {
  checkKeys("open", { workflows, ...options }, ["database", "workflows", "tablePrefix", "serializer"]);
  channel(OPENED).publish({ tablePrefix: options.tablePrefix, serializer: options.serializer });
  return (await Pawl.open(options, workflows))[0];
}
