import { asText, type Json } from "../../base/json.ts";
import { childPlan } from "../../flow/input.ts";
import { formatName, laneOf, type UnitId } from "../../flow/names.ts";
import type { Plan } from "../../plan/plan.ts";
import { withinItem } from "../format.ts";
import { isNamedBy } from "../model/history.ts";
import type { Listener, StepEvent } from "../model/listener.ts";
import { RunReader } from "../model/reader.ts";
import { type Attempt, isExecution } from "../model/state.ts";
import type { RunSource } from "../source.ts";
import type { LogEntry, Position } from "../types.ts";
import { AttemptLog, type LogChunk } from "./attempt-log.ts";
import { SetupLog } from "./setup-log.ts";
import { StoredLog } from "./stored-log.ts";

interface OpenAttempt {
  entry: Omit<LogEntry, keyof LogChunk>;
  setup: SetupLog | undefined;
  own: AttemptLog;
  stored: StoredLog;
  printed: boolean;
}

type ParentPosition = Position & Pick<LogEntry, "parents">;
type AttemptFilter = (attempt: Attempt) => boolean;

type Piece = Pick<LogChunk, "stream"> & { seq: number };

/** A callback from the model, queued to be handled in order. */
type Callback = { attempt: Attempt; event: StepEvent; isEnd: boolean } | { unit: string; piece: Piece };

/**
 * Reads what the attempts of one run and its descendants printed, in the order of the feed: from this machine's files
 * where they hold the attempt, and otherwise from the copy in the feed.
 */
export class RunLog {
  readonly #source: RunSource;
  readonly #id: string;
  readonly #plan: Plan | undefined;
  /** The position of the step that started this run. */
  readonly #above: ParentPosition;
  readonly #wanted: string[];
  /** Narrows the wanted step to some of its units, so that the files of a map's other items are never opened. */
  readonly #only: AttemptFilter | undefined;
  readonly #open = new Map<string, OpenAttempt>();
  /** The output stored in the feed, by unit. It is buffered because a quick attempt has no event before its end. */
  readonly #pieces = new Map<string, Piece[]>();
  /** The logs of `setup`, by worktree. */
  readonly #setups = new Map<string, SetupLog>();
  readonly #children = new Map<string, RunLog>();
  readonly #openChildren = new Map<string, RunLog>();
  readonly #callbacks: Callback[] = [];
  #reader: RunReader | undefined;

  constructor(
    source: RunSource,
    id: string,
    plan: Plan | undefined,
    above: ParentPosition,
    wanted: string[],
    only?: AttemptFilter,
  ) {
    this.#source = source;
    this.#id = id;
    this.#plan = plan;
    this.#above = above;
    this.#wanted = wanted;
    this.#only = only;
  }

  async *read(): AsyncGenerator<LogEntry> {
    const { kernel } = this.#source;
    const options = { listener: this.#listener(), fromStart: true };
    this.#reader ??= await RunReader.open(kernel, await kernel.get(this.#id), options);
    for await (const _ of this.#reader.pages()) {
      for (const callback of this.#callbacks.splice(0)) {
        if ("piece" in callback) this.#keepPiece(callback.unit, callback.piece);
        else if (callback.attempt.child !== undefined) yield* this.#ofChild(callback.attempt, callback.isEnd);
        else if (callback.isEnd) yield* this.#end(callback.attempt, callback.event);
        else if (callback.event.type === "step.started")
          yield* this.#start(callback.attempt, callback.event.data.attempt);
      }
    }
    for (const attempt of this.#open.values()) yield* this.#printed(attempt);
    for (const child of this.#openChildren.values()) yield* child.read();
  }

  #listener(): Listener {
    const enqueue = (attempt: Attempt, event: StepEvent | undefined, isEnd: boolean): void => {
      const hasLog = attempt.child !== undefined || (isExecution(attempt) && this.#wanted.length <= 1);
      if (event && hasLog && this.#isWanted(attempt) && this.#only?.(attempt) !== false)
        this.#callbacks.push({ attempt, event, isEnd });
    };
    return {
      began: (attempt, event) => enqueue(attempt, event, false),
      ended: (attempt, event) => enqueue(attempt, event, true),
      noted: (note, { seq }) => {
        if (note.type === "output") this.#callbacks.push({ unit: note.unit, piece: { stream: note.stream, seq } });
      },
    };
  }

  #isWanted({ name, unit }: Attempt): boolean {
    const [wanted] = this.#wanted;
    return wanted === undefined || (this.#plan ? isNamedBy(wanted, unit) : wanted === name);
  }

  /** In code an item is a step of its own. */
  #stepOf({ name, unit }: Attempt): string {
    return this.#plan ? unit.step : name;
  }

  #keepPiece(unit: string, piece: Piece): void {
    if (!this.#pieces.get(unit)?.push(piece)) this.#pieces.set(unit, [piece]);
  }

  #openAttempt(attempt: Attempt, number: number): OpenAttempt {
    const { name, unit, item } = attempt;
    const open = this.#open.get(name) ?? {
      entry: { ...this.#positionOf(this.#stepOf(attempt)), unit: name, item, attempt: number },
      setup: this.#setupOf(unit),
      own: new AttemptLog(this.#source.runsFolder, { runId: this.#id, name, attempt: number }, this.#isOnEngine(unit)),
      stored: new StoredLog(),
      printed: false,
    };
    this.#open.set(name, open);
    return open;
  }

  async *#start(attempt: Attempt, number: number): AsyncGenerator<LogEntry> {
    const interrupted = this.#open.get(attempt.name);
    if (interrupted) yield* this.#printed(interrupted);
    this.#openAttempt(attempt, number).stored.startOver();
  }

  async *#end(attempt: Attempt, event: StepEvent): AsyncGenerator<LogEntry> {
    const open = this.#openAttempt(attempt, attempt.number as number);
    const onEngine = this.#isOnEngine(attempt.unit);
    yield* this.#printed(open);
    this.#open.delete(attempt.name);
    if (open.printed || open.own.printed || (this.#plan && !onEngine)) return;
    // A model API or a function has no process output, so its error or the model's answer serves as its log.
    if (event.type === "step.failed" || event.type === "step.retrying") {
      const { stack, message } = event.data.error;
      yield { ...open.entry, stream: "stderr", text: `${stack ?? message}\n` };
    } else if (onEngine) yield { ...open.entry, stream: "stdout", text: `${await this.#textOf(event.seq)}\n` };
  }

  async #textOf(seq: number): Promise<string> {
    return asText((await this.#source.kernel.value(this.#id, seq)) as Json);
  }

  #positionOf(step: string, item?: string): ParentPosition {
    const { path, within, parents } = this.#above;
    return { path: [...path, step], within: withinItem(within, item), parents };
  }

  async *#ofChild(attempt: Attempt, isEnd: boolean): AsyncGenerator<LogEntry> {
    const id = attempt.child as string;
    const child = this.#children.get(id) ?? (await this.#childLog(id, attempt));
    this.#children.set(id, child);
    if (!isEnd) return void this.#openChildren.set(attempt.name, child);
    this.#openChildren.delete(attempt.name);
    yield* child.read();
  }

  async #childLog(id: string, attempt: Attempt): Promise<RunLog> {
    // The run of a queued item executes part of this run's own step, so it keeps the same position.
    if (this.#reader?.model.state.children.get(id)?.queue !== undefined)
      return new RunLog(this.#source, id, this.#plan, this.#above, this.#wanted);
    const step = this.#stepOf(attempt);
    const plan = this.#plan ? childPlan(this.#plan, step) : await this.#source.planIfAny(id);
    const parent = formatName({ step, round: attempt.unit.round, try: attempt.unit.try });
    const above = { ...this.#positionOf(step, attempt.item), parents: [...(this.#above.parents ?? []), parent] };
    return new RunLog(this.#source, id, plan, above, this.#wanted.slice(1));
  }

  #isOnEngine({ step: id, role }: UnitId): boolean {
    const step = this.#plan?.steps.find((each) => each.id === id);
    return role === undefined ? step !== undefined && "unit" in step && step.unit.kind === "prompt" : role === "judge";
  }

  /** Returns the `setup` log of the unit's worktree. Any attempt in a worktree may be the one that creates it. */
  #setupOf(name: UnitId): SetupLog | undefined {
    const step = this.#plan?.steps.find((each) => each.id === name.step);
    if (!(step && "unit" in step && step.unit.worktree?.setup)) return undefined;
    const worktree = formatName(laneOf(name));
    const log = this.#setups.get(worktree) ?? new SetupLog(this.#source.runsFolder, this.#id, worktree);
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
