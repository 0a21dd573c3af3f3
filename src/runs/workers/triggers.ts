// A trigger is stored as a schedule that the kernel never fires. Workers poll it, and start a run for each new item.
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../base/errors.ts";
import { asText, fingerprint, type Json, parseExact } from "../../base/json.ts";
import { FLOW } from "../../flow/input.ts";
import { bindAll, read } from "../../flow/references.ts";
import type { Kernel, Schedule } from "../../kernel/index.ts";
import type { Trigger } from "../../plan/plan.ts";
import { runShortCommand } from "../../process/short-command.ts";
import { redact } from "../../secrets/redactor.ts";
import { secretValues } from "../credentials.ts";
import type { Session } from "../session.ts";
import { type TaskLabels, taskOf } from "./ticks.ts";

const POLL_MS = 1000;
const POLL_TIMEOUT_MS = 300_000;
/** The owner of the marks that hold each trigger's `PollState`. */
const POLLS = "polls";
const NO_RUN = { input: { params: {}, path: [] }, outputs: new Map() };

export interface PollState {
  /** When the last poll began. */
  at: number;
  /** What went wrong in the last poll that ended. */
  error?: string;
  lastRun?: string;
}

export async function pollStates(kernel: Kernel): Promise<Map<string, PollState>> {
  return new Map(Array.from(await kernel.marks.list(POLLS), ([name, text]) => [name, JSON.parse(text)]));
}

function parseItems(printed: string): Json[] {
  let items: Json;
  try {
    items = parseExact(printed);
  } catch (error) {
    throw new Error(
      error instanceof RangeError ? `in what the command printed, ${error.message}` : "the command did not print JSON",
    );
  }
  if (Array.isArray(items)) return items;
  throw new Error("the command printed JSON that is not a list");
}

function keyOf({ key }: Trigger, item: Json): string {
  const value = read(key, NO_RUN, item);
  if (value === null) throw new Error(`${key} is null`);
  return fingerprint(asText(value));
}

export interface PollerOptions {
  queues: string[];
  /** Overrides the folder in which each trigger was enabled. */
  folder: string | undefined;
  onError(error: unknown): void;
}

/** Polls the triggers of some queues, from now until it is stopped. */
export class Poller {
  readonly #session: Session;
  readonly #options: PollerOptions;
  readonly #stopped = new AbortController();
  /** The polls in flight, by the name of their trigger. */
  readonly #polls = new Map<string, Promise<void>>();
  readonly #serving: Promise<void>;

  constructor(session: Session, options: PollerOptions) {
    this.#session = session;
    this.#options = options;
    this.#serving = this.#serve();
  }

  async stop(): Promise<void> {
    this.#stopped.abort();
    await this.#serving;
    await Promise.all(this.#polls.values());
  }

  async #serve(): Promise<void> {
    const { signal } = this.#stopped;
    while (!signal.aborted) {
      // Errors are ignored here, since the worker itself reports a database outage.
      await this.#startDuePolls().catch(() => {});
      await sleep(POLL_MS, undefined, { signal }).catch(() => {});
    }
  }

  async #startDuePolls(): Promise<void> {
    const { kernel } = this.#session;
    const triggers = (await kernel.schedules()).filter(
      (each) => taskOf(each)?.everyMs && this.#options.queues.includes(each.queue) && !this.#polls.has(each.name),
    );
    if (triggers.length === 0) return;
    const stored = await kernel.marks.list(POLLS);
    for (const trigger of triggers) {
      const { name } = trigger;
      const last: PollState = JSON.parse(stored.get(name) ?? '{"at":0}');
      const state = { ...last, at: Math.round(kernel.clock.now()) };
      if (state.at < last.at + Number(taskOf(trigger)?.everyMs)) continue;
      // Of the workers that find it due, one wins this swap.
      if (!(await kernel.marks.swap({ owner: POLLS, name }, stored.get(name), JSON.stringify(state)))) continue;
      const poll = this.#pollAndRecord(trigger, state).catch(this.#options.onError);
      this.#polls.set(
        name,
        poll.finally(() => void this.#polls.delete(name)),
      );
    }
  }

  async #pollAndRecord(trigger: Schedule, state: PollState): Promise<void> {
    const { kernel, env } = this.#session;
    const { started, faults } = await this.#poll(trigger).catch((error) => ({
      started: [],
      faults: [messageOf(error)],
    }));
    if (this.#stopped.signal.aborted) return;
    const more = faults.length > 1 ? ` (and ${faults.length - 1} more)` : "";
    const why = faults[0] && `The poll of ${taskOf(trigger)?.task} failed on ${hostname()}: ${faults[0]}${more}`;
    const error = why && redact(why, secretValues(env, undefined));
    if (error) this.#options.onError(error);
    const id = { owner: POLLS, name: trigger.name };
    // Another worker may have started the next poll, so its time is kept.
    const text = await kernel.marks.get(id);
    const latest: PollState = text ? JSON.parse(text) : state;
    await kernel.marks.swap(
      id,
      text,
      JSON.stringify({ at: latest.at, error, lastRun: started.at(-1) ?? latest.lastRun }),
    );
  }

  /**
   * Each poll freezes the current version of the task. An item that cannot start is retried on the next poll, and the
   * others continue.
   */
  async #poll(schedule: Schedule): Promise<{ started: string[]; faults: string[] }> {
    const session = this.#session;
    const { kernel, env } = session;
    const { task, folder, project } = taskOf(schedule) as TaskLabels;
    const cwd = this.#options.folder ?? folder;
    const { inputFor, load, optionsFor } = await import("../start.ts");
    const loaded = await load(session, task, {}, cwd);
    const { trigger } = loaded.plan;
    if (!trigger) throw new Error("the task no longer has `on`");
    const printed = await runShortCommand(trigger.poll, {
      cwd,
      env,
      timeoutMs: POLL_TIMEOUT_MS,
      signal: this.#stopped.signal,
    }).catch((error) => {
      throw new Error(`the command ${messageOf(error)}`);
    });
    const owner = `trigger ${schedule.name}`;
    const seen = await kernel.marks.list(owner);
    const concurrency = trigger.concurrency === undefined ? undefined : { key: owner, limit: trigger.concurrency };
    const [started, faults]: [string[], string[]] = [[], []];
    for (const [index, item] of parseItems(printed).entries()) {
      try {
        const name = keyOf(trigger, item);
        if (seen.has(name)) continue;
        const input = inputFor(loaded, { file: bindAll(trigger.with, NO_RUN, item), flags: [] }, folder);
        const options = { ...optionsFor(session, loaded, input), scope: project, queue: schedule.queue, concurrency };
        const id = await kernel.startOnce({ owner, name }, { name: FLOW }, input, options);
        if (id !== undefined) started.push(id);
      } catch (error) {
        faults.push(`item ${index} cannot start: ${messageOf(error)}`);
      }
    }
    return { started, faults };
  }
}
