import { setTimeout as sleep } from "node:timers/promises";
import { asText, type Json } from "../../base/json.ts";
import { childPlan } from "../../flow/input.ts";
import { parseName, type UnitName } from "../../flow/names.ts";
import type { RunEvent } from "../../kernel/index.ts";
import type { Plan } from "../../plan/plan.ts";
import { renderAgentLine } from "../../units/engines/log.ts";
import { type LogCursor, readLog } from "../../units/logs.ts";
import type { Session } from "../session.ts";
import type { LogEntry, Position } from "../views.ts";
import { unknownStep } from "./runs.ts";
import { withinItem } from "./summary.ts";

const POLL_MS = 100;

export interface LogOptions {
  /** A step's id, or a path such as `deploy/upload`. */
  step?: string;
  follow: boolean;
  signal?: AbortSignal;
}

type Text = Pick<LogEntry, "stream" | "text">;

interface OpenAttempt {
  entry: Omit<LogEntry, keyof Text>;
  /** An agent prints events, which are made readable a line at a time. */
  onEngine: boolean;
  /** By the name of a process. An agent that is asked again has a second one. */
  cursors: Map<string, LogCursor>;
  partialLine: string;
  printed: boolean;
}

/** Reads what the attempts of one run and its descendants printed, in the order of the feed. */
class RunLog {
  readonly #session: Session;
  readonly #id: string;
  readonly #plan: Plan;
  /** Of the step that started this run. */
  readonly #above: Position;
  readonly #wanted: string[];
  readonly #open = new Map<string, OpenAttempt>();
  readonly #children = new Map<string, RunLog>();
  readonly #openChildren = new Map<string, RunLog>();
  #seen = 0;

  constructor(session: Session, id: string, plan: Plan, above: Position, wanted: string[]) {
    this.#session = session;
    this.#id = id;
    this.#plan = plan;
    this.#above = above;
    this.#wanted = wanted;
  }

  async *read(): AsyncGenerator<LogEntry> {
    for await (const page of this.#session.kernel.events(this.#id, { after: this.#seen })) {
      for (const event of page) {
        this.#seen = event.seq;
        const name = event.type.startsWith("step.") ? parseName(event.name ?? "") : undefined;
        if (name && (this.#wanted[0] ?? name.step) === name.step) yield* this.#apply(event, name);
      }
    }
    for (const attempt of this.#open.values()) yield* this.#printed(attempt);
    for (const child of this.#openChildren.values()) yield* child.read();
  }

  async *#apply(event: RunEvent, name: UnitName): AsyncGenerator<LogEntry> {
    if (event.type === "step.waiting") return this.#follow(event.name, name.step, event.data.child, event.data.label);
    if (
      event.type !== "step.started" &&
      event.type !== "step.completed" &&
      event.type !== "step.failed" &&
      event.type !== "step.retrying"
    )
      return;
    const child = this.#openChildren.get(event.name);
    this.#openChildren.delete(event.name);
    if (child) return yield* child.read();
    const { attempt: number, label } = event.data;
    if (number === undefined || this.#wanted.length > 1) return;
    const entry = { ...this.#positionOf(name.step), unit: event.name, item: label, attempt: number };
    const attempt = this.#open.get(event.name) ?? {
      entry,
      onEngine: this.#isOnEngine(name),
      cursors: new Map(),
      partialLine: "",
      printed: false,
    };
    this.#open.set(event.name, attempt);
    if (event.type === "step.started") return;
    this.#open.delete(event.name);
    yield* this.#printed(attempt);
    if (attempt.printed || !attempt.onEngine) return;
    // A model API has no process, so its answer or its failure is its log.
    if (event.type !== "step.completed")
      return yield { ...entry, stream: "stderr", text: `${event.data.error.message}\n` };
    yield {
      ...entry,
      stream: "stdout",
      text: `${asText((await this.#session.kernel.value(this.#id, event.seq)) as Json)}\n`,
    };
  }

  #positionOf(step: string, item?: string): Position {
    return { path: [...this.#above.path, step], within: withinItem(this.#above.within, item) };
  }

  #follow(unit: string, step: string, id: string | undefined, item: string | undefined): void {
    if (id === undefined) return;
    const plan = childPlan(this.#plan, step) as Plan;
    const child =
      this.#children.get(id) ??
      new RunLog(this.#session, id, plan, this.#positionOf(step, item), this.#wanted.slice(1));
    this.#children.set(id, child);
    this.#openChildren.set(unit, child);
  }

  #isOnEngine({ step: id, part }: UnitName): boolean {
    const step = this.#plan.steps.find((each) => each.id === id);
    return part === undefined
      ? step !== undefined && "unit" in step && step.unit.kind === "prompt"
      : part.startsWith("judge");
  }

  *#printed(attempt: OpenAttempt): Generator<LogEntry> {
    const { entry, onEngine, cursors } = attempt;
    for (const name of onEngine ? [entry.unit, `${entry.unit}/again`] : [entry.unit]) {
      const key = { runId: this.#id, name, attempt: entry.attempt };
      const { entries, cursor, ended } = readLog(this.#session.runsFolder, key, cursors.get(name));
      cursors.set(name, cursor);
      for (const { stream, text: raw } of entries) {
        const text = onEngine && stream === "stdout" ? readable(attempt, raw) : raw;
        attempt.printed = true;
        if (text !== "") yield { ...entry, stream, text };
      }
      if (!ended) return;
    }
  }
}

function readable(attempt: OpenAttempt, text: string): string {
  const lines = (attempt.partialLine + text).split("\n");
  attempt.partialLine = lines.pop() as string;
  return lines.flatMap((line) => renderAgentLine(line)?.concat("\n") ?? []).join("");
}

export async function* logs(
  session: Session,
  id: string,
  { step, follow, signal }: LogOptions,
): AsyncGenerator<LogEntry> {
  const { kernel } = session;
  const plan = await session.planOf(id);
  const wanted = step?.split("/") ?? [];
  let within: Plan | undefined = plan;
  for (const each of wanted) {
    const ids: string[] = within?.steps.map((known) => known.id) ?? [];
    if (!within || !ids.includes(each)) throw unknownStep(id, step as string, ids);
    within = childPlan(within, each);
  }
  const log = new RunLog(session, id, plan, { path: [] }, wanted);
  for (;;) {
    const run = await kernel.get(id);
    yield* log.read();
    if (!follow || signal?.aborted || !kernel.isHeld(run)) return;
    await sleep(POLL_MS);
  }
}
