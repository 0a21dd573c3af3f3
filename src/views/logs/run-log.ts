import { asText, type Json } from "../../base/json.ts";
import { childPlan } from "../../flow/input.ts";
import { formatName, laneOf, parseName, type UnitId } from "../../flow/names.ts";
import type { Note } from "../../flow/notes.ts";
import type { RunEvent } from "../../kernel/index.ts";
import type { Plan } from "../../plan/plan.ts";
import { NO_PLAN, runsPlan, type Session } from "../../runs/session.ts";
import { withinItem } from "../inspect/summary.ts";
import type { LogEntry, Position } from "../types.ts";
import { AttemptLog, type Text } from "./attempt-log.ts";
import { SetupLog } from "./setup-log.ts";
import { StoredLog } from "./stored-log.ts";

interface OpenAttempt {
  entry: Omit<LogEntry, keyof Text>;
  setup: SetupLog | undefined;
  own: AttemptLog;
  stored: StoredLog;
  printed: boolean;
}

type Only = (unit: string) => boolean;

type Piece = Pick<Text, "stream"> & { seq: number };

/** A workflow in code has none. */
export async function planIfAny(session: Session, id: string): Promise<Plan | undefined> {
  const hasPlan = runsPlan(await session.kernel.get(id)) && (await session.input(id)).plan !== NO_PLAN;
  return hasPlan ? session.planOf(id) : undefined;
}

/**
 * Reads what the attempts of one run and its descendants printed, in the order of the feed: from this machine's files
 * where they hold the attempt, and otherwise from the copy in the feed.
 */
export class RunLog {
  readonly #session: Session;
  readonly #id: string;
  readonly #plan: Plan | undefined;
  /** Of the step that started this run. */
  readonly #above: Position;
  readonly #wanted: string[];
  /** Narrows the wanted step to some of its units, so that the files of a map's other items are never opened. */
  readonly #only: Only | undefined;
  readonly #open = new Map<string, OpenAttempt>();
  /** By unit. A quick attempt has no event before its end. */
  readonly #pieces = new Map<string, Piece[]>();
  /** By worktree. */
  readonly #setups = new Map<string, SetupLog>();
  readonly #children = new Map<string, RunLog>();
  readonly #openChildren = new Map<string, RunLog>();
  #seen = 0;

  constructor(session: Session, id: string, plan: Plan | undefined, above: Position, wanted: string[], only?: Only) {
    this.#session = session;
    this.#id = id;
    this.#plan = plan;
    this.#above = above;
    this.#wanted = wanted;
    this.#only = only;
  }

  async *read(): AsyncGenerator<LogEntry> {
    for await (const page of this.#session.kernel.events(this.#id, { after: this.#seen })) {
      for (const event of page) {
        this.#seen = event.seq;
        if (event.type === "note") this.#keepPiece(event.data as Note | null, event.seq);
        const name = event.type.startsWith("step.") ? this.#nameOf(event.name ?? "") : undefined;
        if (name && (this.#wanted[0] ?? name.step) === name.step) yield* this.#apply(event, name);
      }
    }
    for (const attempt of this.#open.values()) yield* this.#printed(attempt);
    for (const child of this.#openChildren.values()) yield* child.read();
  }

  #nameOf(name: string): UnitId | undefined {
    if (this.#only?.(name) === false) return undefined;
    return this.#plan ? parseName(name) : { step: name };
  }

  #keepPiece(note: Note | null, seq: number): void {
    if (note?.type !== "output") return;
    this.#pieces.set(note.unit, this.#pieces.get(note.unit) ?? []);
    this.#pieces.get(note.unit)?.push({ stream: note.stream, seq });
  }

  async *#apply(event: RunEvent, name: UnitId): AsyncGenerator<LogEntry> {
    if (event.type === "step.waiting") return this.#follow(event, name.step);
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
    const onEngine = this.#isOnEngine(name);
    const entry = { ...this.#positionOf(name.step), unit: event.name, item: label, attempt: number };
    const known = this.#open.get(event.name);
    const attempt = known ?? {
      entry,
      setup: this.#setupOf(name),
      own: new AttemptLog(this.#session.runsFolder, { runId: this.#id, name: event.name, attempt: number }, onEngine),
      stored: new StoredLog(),
      printed: false,
    };
    this.#open.set(event.name, attempt);
    if (known || event.type !== "step.started") yield* this.#printed(attempt);
    if (event.type === "step.started") return attempt.stored.startOver();
    this.#open.delete(event.name);
    if (attempt.printed || attempt.own.printed || (this.#plan && !onEngine)) return;
    // A model API and a function have no process, so a failure is their log, as a model's answer is.
    if (event.type !== "step.completed") {
      const { stack, message } = event.data.error;
      yield { ...entry, stream: "stderr", text: `${stack ?? message}\n` };
    } else if (onEngine) yield { ...entry, stream: "stdout", text: `${await this.#textOf(event.seq)}\n` };
  }

  async #textOf(seq: number): Promise<string> {
    return asText((await this.#session.kernel.value(this.#id, seq)) as Json);
  }

  #positionOf(step: string, item?: string): Position {
    return { path: [...this.#above.path, step], within: withinItem(this.#above.within, item) };
  }

  async #follow({ name, data }: RunEvent & { type: "step.waiting" }, step: string): Promise<void> {
    const { child: id, label, queue } = data;
    if (id === undefined) return;
    let child = this.#children.get(id);
    // The run of a queued item does a part of this run's own step.
    if (this.#plan && queue) child ??= new RunLog(this.#session, id, this.#plan, this.#above, this.#wanted);
    if (!child) {
      const plan = this.#plan ? childPlan(this.#plan, step) : await planIfAny(this.#session, id);
      child = new RunLog(this.#session, id, plan, this.#positionOf(step, label), this.#wanted.slice(1));
    }
    this.#children.set(id, child);
    this.#openChildren.set(name, child);
  }

  #isOnEngine({ step: id, role }: UnitId): boolean {
    const step = this.#plan?.steps.find((each) => each.id === id);
    return role === undefined ? step !== undefined && "unit" in step && step.unit.kind === "prompt" : role === "judge";
  }

  /** Any attempt in a worktree may be the one that makes it. */
  #setupOf(name: UnitId): SetupLog | undefined {
    const step = this.#plan?.steps.find((each) => each.id === name.step);
    if (!(step && "unit" in step && step.unit.worktree?.setup)) return undefined;
    const worktree = formatName(laneOf(name));
    const log = this.#setups.get(worktree) ?? new SetupLog(this.#session.runsFolder, this.#id, worktree);
    this.#setups.set(worktree, log);
    return log;
  }

  async *#printed(attempt: OpenAttempt): AsyncGenerator<LogEntry> {
    const { entry, setup, own, stored } = attempt;
    for (const piece of setup?.read() ?? []) yield { ...entry, ...piece };
    for (const piece of own.read()) {
      stored.remember(piece);
      yield { ...entry, ...piece };
    }
    const pieces = this.#pieces.get(entry.unit) ?? [];
    this.#pieces.delete(entry.unit);
    for (const { stream, seq } of own.isWhole ? [] : pieces) {
      const text = stored.unseen({ stream, text: await this.#textOf(seq) });
      attempt.printed = true;
      if (text !== "") yield { ...entry, stream, text };
    }
  }
}
