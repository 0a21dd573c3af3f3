// Loads the results of the earlier runs that a rerun descends from.
import { except, PawlError } from "../../base/errors.ts";
import type { Json } from "../../base/json.ts";
import type { Kernel, RunEvent } from "../../kernel/index.ts";
import type { Plan } from "../../plan/plan.ts";
import { childPlan, type FlowInput, planAt } from "../input.ts";
import { metaOf, type StepMeta, unitOf } from "../names.ts";
import type { Note } from "../notes.ts";

export interface PastSource {
  records: Pick<Kernel, "events" | "value">;
  plan(hash: string): Promise<Plan>;
}

/** A kernel step that completed. */
export interface PastResult {
  seq: number;
  hash: string | undefined;
  meta: StepMeta | undefined;
}

/** The top of an earlier tree of runs. A first run is generation 0, and each rerun is one more. */
interface Root {
  id: string;
  generation: number;
  /** For a queued item, the root of the tree that queued it. Otherwise this equals `id`. */
  tree: string;
  isMocked: boolean;
}

/** The successful results of one earlier run. */
export class PastRun {
  readonly root: Root;
  readonly plan: Plan;
  readonly results = new Map<string, PastResult>();
  /** The child runs, by unit name. */
  readonly children = new Map<string, PastRun>();
  /** The runs of queued items, by unit name. */
  readonly queued = new Map<string, PastResult & { run: string }>();
  readonly skipped = new Set<string>();
  /** The names of the first tries whose gate ran out of tries. */
  readonly rejected = new Set<string>();
  /** The sequence number of the event that holds each finished step's output. */
  readonly outputs = new Map<string, number>();
  readonly notes = new Map<string, Note>();
  readonly id: string;
  readonly #records: PastSource["records"];

  private constructor(id: string, root: Root, plan: Plan, records: PastSource["records"]) {
    this.id = id;
    this.root = root;
    this.plan = plan;
    this.#records = records;
  }

  /** Loads this run and the runs that it was a rerun of, newest first, as far back as their work is still valid. */
  static async lineage(id: string, source: PastSource): Promise<PastRun[]> {
    const input = await source.records.value(id, 1).catch(except("RUN_NOT_FOUND"));
    // `gc` keeps the runs that a rerun depends on, but can miss a rerun that is created while it works.
    if (input === undefined) {
      throw new PawlError("RUN_NOT_FOUND", `Run ${id}, whose results this one was to reuse, has been removed`, {
        hint: "`pawl rerun` keeps what this run has, and runs the rest.",
      });
    }
    const { plan, path, past, item, mocks } = input as FlowInput;
    const root = {
      id,
      generation: past?.generation ?? 0,
      tree: item?.terms?.root ?? id,
      isMocked: mocks !== undefined,
    };
    const own = await new PastRun(id, root, planAt(await source.plan(plan), path), source.records).#load();
    if (past?.generation === undefined || past.startsLine) return [own];
    return [own, ...((await PastRun.lineage(past.run, source).catch(except("RUN_NOT_FOUND"))) ?? [])];
  }

  read(seq: number): Promise<Json> {
    return this.#records.value(this.id, seq) as Promise<Json>;
  }

  async #load(): Promise<PastRun> {
    for await (const page of this.#records.events(this.id)) for (const event of page) this.#apply(event);
    for (const child of this.children.values()) await child.#load();
    return this;
  }

  #apply(event: RunEvent): void {
    if (event.type === "note") this.#applyNote(event.name, event.data as Note, event.seq);
    if (event.type !== "step.completed" && event.type !== "step.waiting") return;
    const result = { seq: event.seq, hash: event.data.hash, meta: metaOf(event) };
    if (result.meta?.isMocked) return;
    if (event.type === "step.completed") return void this.results.set(event.name, result);
    const { child, queue } = event.data;
    if (child === undefined) return;
    const plan = childPlan(this.plan, unitOf(event)?.step) as Plan;
    if (queue === undefined) this.children.set(event.name, new PastRun(child, this.root, plan, this.#records));
    else this.queued.set(event.name, { ...result, run: child });
  }

  #applyNote(name: string, note: Note, seq: number): void {
    if (note.type === "ended" && note.status === "skipped") this.skipped.add(note.step);
    if (note.type === "ended" && note.final) this.outputs.set(note.step, seq);
    if (note.type !== "accepted" && note.type !== "rejected") return;
    this.notes.set(name, note);
    if (note.type === "rejected" && !note.again) this.rejected.add(note.lane);
    else this.rejected.delete(note.lane);
  }
}
