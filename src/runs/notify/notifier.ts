// Sends each change of a run to the commands in `notify`, at least once. Two kinds of mark make that survive a crash: a
// run is marked as followed before it can change, and each notification is marked with its sender and then as sent.
import { randomUUID } from "node:crypto";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { withOption } from "../../base/command-option.ts";
import { except, messageOf } from "../../base/errors.ts";
import { statOf } from "../../base/files.ts";
import { fingerprint } from "../../base/json.ts";
import { identify, isAlive, machineName, type ProcessId } from "../../base/process.ts";
import { shellWord } from "../../base/shell.ts";
import type { FlowInput } from "../../flow/input.ts";
import { isStopped, type Run, type Workflow } from "../../kernel/index.ts";
import { notifiersOf } from "../../library/operations/share/notifiers.ts";
import { NOTIFY_EVENTS, type NotifyEvent } from "../../plan/config.ts";
import { runShortCommand } from "../../process/short-command.ts";
import { redact } from "../../secrets/redactor.ts";
import { view } from "../../views/inspect/runs.ts";
import { Watch } from "../../views/inspect/watch.ts";
import { secretValues } from "../credentials.ts";
import type { Session } from "../session.ts";
import { type Change, changesOf } from "./changes.ts";

const POLL_MS = 500;
const TIMEOUT_MS = 30_000;
/** Rules are cached because a worker may take hundreds of runs a second. */
const RULES_CACHE_MS = 1000;
/** The owner of the marks that name the runs whose changes may not all have been sent. */
const FOLLOWED = "followed";
const SENT = "sent";

export type NotifierEvent = { type: "notified" } | { type: "fault"; message: string };

interface Rule {
  argv: string[];
  cwd: string;
  on: readonly NotifyEvent[];
}

interface Sender extends Partial<ProcessId> {
  machine: string;
  at: number;
}

export class Notifier {
  readonly #session: Session;
  readonly #onEvent: (event: NotifierEvent) => void;
  /** Overrides the folder in which each run was started. */
  readonly #folder: string | undefined;
  readonly #rules = new Map<string, { at: number; rules: Rule[] }>();
  /** A watch for each run that this process holds, so that each poll reads only new events. */
  readonly #watches = new Map<string, Watch>();
  readonly #warned = new Set<string>();
  readonly #stopped = new AbortController();
  readonly #polling: Promise<void>;

  constructor(session: Session, onEvent: (event: NotifierEvent) => void, folder?: string) {
    this.#session = session;
    this.#onEvent = onEvent;
    this.#folder = folder;
    this.#polling = this.#poll();
  }

  /** Wraps a workflow so that each top-level run and queued item is followed from the moment it is claimed. */
  wrap(workflow: Workflow): Workflow {
    const body: Workflow["body"] = async (context) => {
      const { id, parent } = context.run;
      const { folder, item } = Object(context.input) as Partial<FlowInput>;
      if ((parent === null || item) && this.#rulesIn(folder).length > 0) await this.#follow(id);
      return workflow.body(context);
    };
    return { ...workflow, body };
  }

  /** Sends what is still unsent. */
  async stop(): Promise<void> {
    this.#stopped.abort();
    await this.#polling;
    await this.#sweep();
  }

  async #follow(id: string): Promise<void> {
    const { kernel } = this.#session;
    // A new value keeps a process that has just seen the run idle from clearing this mark.
    await kernel.marks.set({ owner: FOLLOWED, name: id }, randomUUID()).catch(this.#fault);
    this.#watches.set(id, this.#newWatch(id));
  }

  #newWatch(id: string): Watch {
    return new Watch(this.#session.kernel, id);
  }

  readonly #fault = (error: unknown): void => {
    const message = redact(`A notification failed: ${messageOf(error)}`, secretValues(this.#session.env, undefined));
    this.#onEvent({ type: "fault", message });
  };

  async #poll(): Promise<void> {
    const { signal } = this.#stopped;
    while (await sleep(POLL_MS, true, { signal, ref: false }).catch(() => false)) await this.#sweep();
  }

  /** Sends notifications for the runs that this process holds, and for those that any process has released or lost. */
  async #sweep(): Promise<void> {
    const { marks } = this.#session.kernel;
    // Read errors are ignored, since the process that drives the run reports an outage and the marks outlast it.
    const followed = await marks.list(FOLLOWED).catch(() => undefined);
    if (!followed) return;
    for (const id of this.#watches.keys()) if (!followed.has(id)) this.#watches.delete(id);
    for (const [name, value] of followed) {
      try {
        if (await this.#sendFor(name)) await marks.clear({ owner: FOLLOWED, name }, value);
      } catch (error) {
        this.#warnOnce(`A notification for run ${name} failed: ${messageOf(error)}`);
      }
    }
  }

  /** Sends a run's notifications. Returns true if there can be no more until the run is claimed again. */
  async #sendFor(id: string): Promise<boolean> {
    const { kernel } = this.#session;
    const run = await kernel.get(id).catch(except("RUN_NOT_FOUND"));
    if (!run) return true;
    const isIdle = isStopped(run.status) || !kernel.isHeld(run);
    const watch = this.#watches.get(id);
    if (!isIdle && !watch) return false;
    // An item of a queued map can only add a question to its root's changes.
    if (run.parent !== null && run.status !== "waiting") return isIdle;
    const root = run.parent === null ? run : await kernel.root(id);
    const rules = this.#rulesIn(root.labels.folder);
    // The process that followed the run had rules, so the run is left to a process with that configuration.
    if (rules.length === 0) return false;
    const { run: seen } = await (watch && root === run ? watch : this.#newWatch(root.id)).refresh();
    const changes = changesOf(root, { ...seen, next: this.#withDatabase(seen.next) });
    const marked = changes.length > 0 ? await kernel.marks.list(root.id) : new Map<string, string>();
    let isAllSent = true;
    for (const change of changes) {
      for (const rule of rules.filter(({ on }) => on.includes(change.event)))
        if (!(await this.#sendOnce(root, change, rule, marked))) isAllSent = false;
    }
    return isIdle && isAllSent;
  }

  /** Sends one notification unless it was already sent. Returns false while another process is sending it. */
  async #sendOnce(root: Run, change: Change, { argv, cwd }: Rule, marked: Map<string, string>): Promise<boolean> {
    const { kernel, env } = this.#session;
    const mark = { owner: root.id, name: `notice ${change.id} ${fingerprint(argv)}` };
    const before = marked.get(mark.name);
    if (before === SENT) return true;
    if (before !== undefined && this.#isSending(JSON.parse(before))) return false;
    const stdin = `${JSON.stringify(await view(this.#session, root.id, true))}\n`;
    const sender: Sender = { ...identify(process.pid), machine: machineName(), at: kernel.clock.now() };
    if (!(await kernel.marks.swap(mark, before, JSON.stringify(sender)))) return false;
    const variables = { ...env, PAWL_MESSAGE: change.message, PAWL_EVENT: change.event };
    this.#onEvent({ type: "notified" });
    await runShortCommand(argv, { cwd, env: variables, stdin, timeoutMs: TIMEOUT_MS }).catch((error) =>
      this.#fault(`its command ${messageOf(error)}`),
    );
    await kernel.marks.set(mark, SENT);
    return true;
  }

  /** A notification is read outside this process, so its command must name an application's database itself. */
  #withDatabase(command: string | null): string | null {
    const { usesApplicationDatabase, database } = this.#session;
    if (command === null || !usesApplicationDatabase) return command;
    return withOption(command, {
      commands: command.split(" ").slice(1, 2),
      words: `--database ${shellWord(database)}`,
    });
  }

  #isSending(sender: Sender): boolean {
    if (this.#session.kernel.clock.now() - sender.at > 2 * TIMEOUT_MS) return false;
    return sender.machine !== machineName() || isAlive(sender as ProcessId);
  }

  /** A TypeScript run has no folder, so it uses this process's configuration. */
  #rulesIn(given: unknown): Rule[] {
    const folder = this.#folder ?? (typeof given === "string" && statOf(given) ? given : this.#session.cwd);
    const known = this.#rules.get(folder);
    if (known && performance.now() - known.at < RULES_CACHE_MS) return known.rules;
    const rules = this.#readRules(folder);
    this.#rules.set(folder, { at: performance.now(), rules });
    return rules;
  }

  #readRules(cwd: string): Rule[] {
    try {
      return notifiersOf({ cwd, env: this.#session.env }).flatMap(({ file, notify, untrusted }) => {
        const isTrusted = untrusted.length === 0;
        if (!isTrusted)
          this.#warnOnce(
            `\`notify\` in ${file} is new or has changed, and is ignored. Allow it with: pawl trust <workflow>`,
          );
        return (isTrusted ? notify : []).map(({ run, on = NOTIFY_EVENTS }) => ({
          argv: Array.isArray(run) ? run : ["sh", "-e", "-c", run],
          cwd: dirname(file),
          on,
        }));
      });
    } catch (error) {
      this.#warnOnce(`No notification is sent: ${messageOf(error)}`);
      return [];
    }
  }

  #warnOnce(message: string): void {
    if (!this.#warned.has(message)) this.#onEvent({ type: "fault", message });
    this.#warned.add(message);
  }
}
