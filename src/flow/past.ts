import { except, PawlError } from "../base/errors.ts";
import type { Json } from "../base/json.ts";
import type { RunApi, RunEvent } from "../kernel/index.ts";
import type { Plan, Step } from "../plan/plan.ts";
import { childPlan, type FlowInput, planAt, type Seen } from "./input.ts";
import { formatName, parseName } from "./names.ts";
import type { Note } from "./notes.ts";
import type { Services } from "./scope.ts";
import { unitSignature } from "./signature.ts";

/** The parts of a lane that are recorded before any work is done in it. */
const PRELIMINARY = /^(base|origin|copied|until(~2)?)$/;

interface Source extends Pick<Services, "records"> {
  seen: Seen;
  /** Undefined for a run that has been removed. */
  load(id: string): Promise<Past | undefined>;
}

interface Kept {
  run: string;
  hash: string | undefined;
  seq: number;
}

/** What an earlier run achieved, as a rerun sees it. Failures are not in it. */
export class Past {
  readonly id: string;
  readonly plan: Plan;
  /** Steps that the run went past with nothing failed in them. */
  readonly sound = new Set<string>();
  /** Those that it went past in any way. */
  readonly passed = new Set<string>();
  readonly skipped = new Set<string>();
  /** The names of the first tries that a gate rejected. */
  readonly rejected = new Set<string>();
  /** By a unit's name: the run to which it was handed as a queued item. */
  readonly queued = new Map<string, string>();
  readonly children = new Map<string, { hash: string | undefined; past: Past }>();
  /** The names of the rounds that began, and that their loop did not go past. */
  readonly openRounds = new Set<string>();
  readonly #source: Source;
  /** By step that did not come to its end: the run that it was copying from. */
  readonly #copying = new Map<string, string>();
  /** The steps, rounds and items in which something was done. */
  readonly #touched = new Set<string>();
  readonly #results = new Map<string, Kept>();
  readonly #accepted = new Map<string, Kept>();
  /** By step: the last note of how the folder stood before its work. */
  readonly #bases = new Map<string, Kept>();
  #completed = false;
  #olderId: string | undefined;

  private constructor(id: string, plan: Plan, source: Source) {
    this.id = id;
    this.plan = plan;
    this.#source = source;
  }

  static async of(
    id: string,
    seen: Seen,
    services: Services,
    reader: RunApi,
    known: Map<string, Promise<Past | undefined>> = new Map(),
  ): Promise<Past> {
    const input = await services.records.value(id, 1).catch(except("RUN_NOT_FOUND"));
    // `gc` spares the past of a rerun, but not of one that is stored while it works.
    if (input === undefined) {
      throw new PawlError("RUN_NOT_FOUND", `Run ${id}, whose results this one was to reuse, has been removed`, {
        hint: "`pawl rerun` keeps what this run has, and runs the rest.",
      });
    }
    const { plan, path, past: older } = input as FlowInput;
    const load = (other: string): Promise<Past | undefined> => {
      const loading = known.get(other) ?? Past.of(other, seen, services, reader, known).catch(except("RUN_NOT_FOUND"));
      known.set(other, loading);
      return loading;
    };
    const source = { records: services.records, seen, load };
    const past = new Past(id, planAt(await services.plan(plan, reader), path), source);
    past.#olderId = older?.run;
    return past.#load();
  }

  get seen(): Seen {
    return this.#source.seen;
  }

  /** What a rerun that did not complete was a rerun of. */
  async older(): Promise<Past | undefined> {
    return this.#completed || this.#olderId === undefined ? undefined : this.#source.load(this.#olderId);
  }

  /** Whether the same plan, given the same params, would copy everything and run nothing. */
  get isWhole(): boolean {
    const steps = this.plan.steps.every((step) => step.if || (!asksAgain(step) && this.sound.has(step.id)));
    return (
      this.#completed &&
      steps &&
      this.queued.size === 0 &&
      [...this.children.values()].every(({ past }) => past.isWhole)
    );
  }

  hasResult(name: string): boolean {
    return this.#results.has(name) || this.#accepted.has(name) || this.children.has(name);
  }

  /** The way to read a unit's result, if one with this name and hash succeeded. */
  result(name: string, hash: string | undefined): (() => Promise<Json>) | undefined {
    return this.#reader(this.#results.get(name), hash);
  }

  /** The same for the result that a gate accepted, on whichever try. */
  accepted(lane: string, hash: string): (() => Promise<Json>) | undefined {
    return this.#reader(this.#accepted.get(lane), hash);
  }

  lastBase(step: string): (() => Promise<Json>) | undefined {
    return this.#reader(this.#bases.get(step), undefined);
  }

  #reader(kept: Kept | undefined, hash: string | undefined): (() => Promise<Json>) | undefined {
    return kept && kept.hash === hash
      ? () => this.#source.records.value(kept.run, kept.seq) as Promise<Json>
      : undefined;
  }

  async #load(): Promise<Past> {
    const last = this.seen[this.id] ?? Number.POSITIVE_INFINITY;
    for await (const page of this.#source.records.events(this.id))
      for (const event of page) if (event.seq <= last) this.#apply(event);
    for (const { past } of this.children.values()) await past.#load();
    for (const step of this.passed) this.#copying.delete(step);
    for (const id of new Set(this.#copying.values())) {
      const older = await this.#source.load(id);
      if (older) this.#inherit(older);
    }
    return this;
  }

  /** A rerun that stopped in the middle of a map or a loop has yet to copy the rest, whose work is in the files all the same. */
  #inherit(older: Past): void {
    const steps = this.plan.steps.filter(
      (step) => this.#copying.get(step.id) === older.id && !isAnotherLoop(step, this.plan, older.plan),
    );
    const isLeft = (name: string): boolean => {
      const { step = "", round, index } = parseName(name) ?? {};
      return steps.some(({ id }) => id === step) && !this.#touched.has(formatName({ step, round, index }));
    };
    const fill = <Each>(own: Map<string, Each>, theirs: Map<string, Each>): void => {
      for (const [name, each] of theirs) if (!own.has(name) && isLeft(name)) own.set(name, each);
    };
    fill(this.#results, older.#results);
    fill(this.#accepted, older.#accepted);
    fill(this.children, older.children);
    fill(this.queued, older.queued);
    for (const name of older.rejected) if (isLeft(name)) this.rejected.add(name);
    for (const name of older.openRounds) if (isLeft(name)) this.openRounds.add(name);
  }

  #apply(event: RunEvent): void {
    if (event.type === "run.completed") this.#completed = true;
    if (event.type === "note") this.#applyNote(event.data as Note, event.seq);
    if (event.type === "step.completed")
      this.#results.set(event.name, { run: this.id, hash: event.data.hash, seq: event.seq });
    if (event.type.startsWith("step.")) this.#touch(event.name as string);
    if (event.type !== "step.waiting" || event.data.child === undefined) return;
    const { child, hash, queue } = event.data;
    const plan = childPlan(this.plan, parseName(event.name)?.step) as Plan;
    if (queue === undefined) this.children.set(event.name, { hash, past: new Past(child, plan, this.#source) });
    else this.queued.set(event.name, child);
  }

  #touch(name: string): void {
    const { step = "", round, index, part = "" } = parseName(name) ?? {};
    const base = part === "base" && this.#results.get(name);
    if (base) this.#bases.set(step, base);
    if (part === "until") this.openRounds.delete(formatName({ step, round: Number(round) - 1 }));
    if (!this.#copying.has(step) || PRELIMINARY.test(part)) return;
    this.#touched.add(formatName({ step, round })).add(formatName({ step, round, index }));
  }

  #applyNote(note: Note, seq: number): void {
    if (note.type === "started" && note.past !== undefined) this.#copying.set(note.step, note.past);
    if (note.type === "ended" && note.final) this.passed.add(note.step);
    if (note.type === "round") this.openRounds.add(formatName({ step: note.step, round: note.round }));
    if (note.type === "accepted") this.#accepted.set(note.lane, { run: this.id, hash: note.hash, seq });
    if (note.type === "rejected") this.rejected.add(note.lane);
    if (note.type === "rejected" && note.again && note.try === 1) this.#forget(note);
    if (note.type === "ended" && note.sound) this.sound.add(note.step);
    if (note.type === "ended" && note.status === "skipped") this.skipped.add(note.step);
  }

  /** After a second try the files of the first are gone, so its results do not stand. */
  #forget({ lane, index }: Note & { type: "rejected" }): void {
    for (const kept of [this.#results, this.children, this.queued]) {
      kept.delete(lane);
      if (index === undefined) for (const name of kept.keys()) if (name.startsWith(`${lane}[`)) kept.delete(name);
    }
  }
}

/** The answer may be another this time, and lead to new work. */
function asksAgain(step: Step): boolean {
  return step.kind === "signal" || ("gate" in step && step.gate?.human !== undefined);
}

/** A loop keeps a round by its number alone, so the rounds of another unit must not pass for its own. */
function isAnotherLoop(step: Step, plan: Plan, older: Plan): boolean {
  if (step.kind !== "unit" || !step.repeat) return false;
  const before = older.steps.find(({ id }) => id === step.id);
  return before?.kind !== "unit" || unitSignature(before.unit, older) !== unitSignature(step.unit, plan);
}
