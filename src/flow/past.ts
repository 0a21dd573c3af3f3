import { except, PawlError } from "../base/errors.ts";
import type { Json } from "../base/json.ts";
import type { RunApi, RunEvent } from "../kernel/index.ts";
import type { Plan } from "../plan/plan.ts";
import { childPlan, type FlowInput, planAt, type Seen } from "./input.ts";
import { parseName } from "./names.ts";
import type { Note } from "./notes.ts";
import type { Services } from "./scope.ts";

interface Kept {
  hash: string | undefined;
  seq: number;
}

/** What an earlier run achieved, as a rerun sees it. Failures are not in it. */
export class Past {
  readonly plan: Plan;
  readonly seen: Seen;
  /** Steps that the run went past with nothing failed in them. */
  readonly sound = new Set<string>();
  readonly skipped = new Set<string>();
  /** The names of the first tries that a gate rejected. */
  readonly rejected = new Set<string>();
  /** By a unit's name: the run to which it was handed as a queued item. */
  readonly queued = new Map<string, string>();
  readonly children = new Map<string, { hash: string | undefined; past: Past }>();
  readonly #id: string;
  readonly #records: Services["records"];
  readonly #results = new Map<string, Kept>();
  readonly #accepted = new Map<string, Kept>();
  #completed = false;

  private constructor(id: string, plan: Plan, seen: Seen, records: Services["records"]) {
    this.#id = id;
    this.plan = plan;
    this.seen = seen;
    this.#records = records;
  }

  static async of(id: string, seen: Seen, services: Services, reader: RunApi): Promise<Past> {
    const input = await services.records.value(id, 1).catch(except("RUN_NOT_FOUND"));
    // `gc` spares the past of a rerun, but not of one that is stored while it works.
    if (input === undefined) {
      throw new PawlError("RUN_NOT_FOUND", `Run ${id}, whose results this one was to reuse, has been removed`, {
        hint: "`pawl rerun` keeps what this run has, and runs the rest.",
      });
    }
    const { plan, path } = input as FlowInput;
    return new Past(id, planAt(await services.plan(plan, reader), path), seen, services.records).#load();
  }

  /** Whether the same plan, given the same params, would copy everything and run nothing. */
  get isWhole(): boolean {
    const steps = this.plan.steps.every((step) => step.if || (step.kind !== "signal" && this.sound.has(step.id)));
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

  #reader(kept: Kept | undefined, hash: string | undefined): (() => Promise<Json>) | undefined {
    return kept && kept.hash === hash ? () => this.#records.value(this.#id, kept.seq) as Promise<Json> : undefined;
  }

  async #load(): Promise<Past> {
    const last = this.seen[this.#id] ?? Number.POSITIVE_INFINITY;
    for await (const page of this.#records.events(this.#id))
      for (const event of page) if (event.seq <= last) this.#apply(event);
    for (const { past } of this.children.values()) await past.#load();
    return this;
  }

  #apply(event: RunEvent): void {
    if (event.type === "run.completed") this.#completed = true;
    if (event.type === "note") this.#applyNote(event.data as Note, event.seq);
    if (event.type === "step.completed") this.#results.set(event.name, { hash: event.data.hash, seq: event.seq });
    if (event.type !== "step.waiting" || event.data.child === undefined) return;
    const { child, hash, queue } = event.data;
    const plan = childPlan(this.plan, parseName(event.name)?.step) as Plan;
    if (queue === undefined)
      this.children.set(event.name, { hash, past: new Past(child, plan, this.seen, this.#records) });
    else this.queued.set(event.name, child);
  }

  #applyNote(note: Note, seq: number): void {
    if (note.type === "accepted") this.#accepted.set(note.lane, { hash: note.hash, seq });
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
