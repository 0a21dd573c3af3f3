import { formatName, isOwnWork, parseName, type UnitId } from "../../flow/names.ts";
import type { Note } from "../../flow/notes.ts";
import type { KernelReader, RunEvent } from "../../kernel/index.ts";
import type { Listener } from "./listener.ts";
import { RunReader } from "./reader.ts";
import type { RunModel } from "./reducer.ts";
import type { Attempt, Interval } from "./state.ts";

/** A note, with the time and sequence number of its event. */
export type RecordedNote<Type extends Note["type"]> = Note & { type: Type; at: number; seq: number };

/** The history of one step, round or item, across all of its tries and checks. */
export interface Lane {
  name: string;
  unit: UnitId;
  item?: string;
  attempts: Attempt[];
  /** The interpreter's notes about it, in order. */
  notes?: RecordedNote<"rejected" | "accepted" | "question" | "brief" | "prompt" | "notice">[];
}

/** Records everything that one run's units have done, and when. The model itself keeps only what is in progress. */
export class History implements Listener {
  readonly lanes = new Map<string, Lane>();
  /** The attempts of each step. In code, those of a map's items are listed under the map. */
  readonly attempts = new Map<string, Attempt[]>();
  /** The periods in which no process was executing the run. */
  readonly idleTimes: Interval[] = [];
  /** Maps the digest of a text that prompts share to the sequence number of the event that holds it. */
  readonly sharedPrompts = new Map<string, number>();
  #reader: RunReader | undefined;

  /** The run's model, which exists once `read` has resolved. */
  get model(): RunModel {
    return this.#reader?.model as RunModel;
  }

  /** Reads the events that are new since the last call. */
  async read(kernel: KernelReader, id: string): Promise<this> {
    this.#reader ??= await RunReader.open(kernel, await kernel.get(id), {
      listener: this,
      fromStart: true,
      keep: "all",
    });
    await this.#reader.read();
    return this;
  }

  laneOf({ name, unit }: Pick<Attempt, "name" | "unit">): Lane {
    const key = this.model.state.isPlan ? laneName(unit) : name;
    const { step, round, index } = unit;
    const lane = this.lanes.get(key) ?? { name: key, unit: { step, round, index }, attempts: [] };
    this.lanes.set(key, lane);
    return lane;
  }

  began(attempt: Attempt): void {
    const lane = this.laneOf(attempt);
    lane.item ??= attempt.item;
    lane.attempts.push(attempt);
    if (!this.attempts.get(attempt.unit.step)?.push(attempt)) this.attempts.set(attempt.unit.step, [attempt]);
  }

  idle(interval: Interval): void {
    this.idleTimes.push(interval);
  }

  noted(note: Note, { at, seq }: RunEvent): void {
    if (note.type === "shared-prompt") this.sharedPrompts.set(note.digest, seq);
    const name = subjectOf(note);
    const unit = name === undefined ? undefined : parseName(name);
    if (!unit) return;
    const lane = this.laneOf({ name: name as string, unit });
    lane.notes ??= [];
    lane.notes.push({ ...note, at, seq } as NonNullable<Lane["notes"]>[number]);
  }
}

/** Returns the name of the unit that a note is about, if it is a kind of note that a lane keeps. */
function subjectOf(note: Note): string | undefined {
  if (note.type === "accepted" || note.type === "rejected") return note.lane;
  if (note.type === "question" || note.type === "brief" || note.type === "prompt") return note.unit;
  return note.type === "notice" ? note.voids : undefined;
}

export function laneName({ step, round, index }: UnitId): string {
  return formatName({ step, round, index });
}

/** Whether a name that a user typed, such as `fix`, `review[2]` or `fix@1`, covers this unit. */
export function isNamedBy(name: string, unit: UnitId): boolean {
  const { step, round = unit.round, index = unit.index, try: number = unit.try } = parseName(name) ?? {};
  return step === unit.step && round === unit.round && index === unit.index && (number ?? 1) === (unit.try ?? 1);
}

export function notesOf<Type extends Note["type"]>(lane: Lane | undefined, type: Type): RecordedNote<Type>[] {
  return (lane?.notes?.filter((note) => note.type === type) ?? []) as RecordedNote<Type>[];
}

/** Returns the latest attempt of the unit itself, ignoring checks and bookkeeping. */
export function latestWork(lane: Lane | undefined): Attempt | undefined {
  return lane?.attempts.findLast(({ unit }) => isOwnWork(unit));
}
