// Decides which earlier results a rerun may reuse. The workspace decides whether that work started from the same files.
import { fingerprint, type Json } from "../../base/json.ts";
import type { Plan, Step } from "../../plan/plan.ts";
import { formatName, laneOf, type StepMeta, type UnitId } from "../names.ts";
import { type ReuseNote, rejectionNote } from "../notes.ts";
import type { PastResult, PastRun } from "./past.ts";
import { definitionOf, gateSignature, stepSignature } from "./signature.ts";

/** What one run of a rerun's tree may reuse. */
export interface Rerun {
  /** The earlier runs at the same position in the tree, newest first. */
  lineage: PastRun[];
  /** This run's generation. Work is reused only if it is at least as recent as all the work that it depends on. */
  generation: number;
  /** The latest generation among the work that this run depends on. */
  since: number;
  /** Why a step must run, by its id. */
  forced?: Map<string, string>;
  /** Reports to the parent step the generation of work that this run has reused or done. */
  report?(generation: number): void;
  /** This run's own record if Pawl 0.1.0 started it, since that version recorded reused work differently. */
  legacyRun?: PastRun;
}

/** An earlier result that may be reused. */
export interface ReusableResult {
  /** The root of the run tree that produced the result. */
  run: string;
  span: string | undefined;
  /** The run that has the result, and the tree that has its artifacts. */
  source: { run: string; tree: string };
  generation: number;
  read(): Promise<Json>;
}

export interface ReuseQuery extends Pick<StepMeta, "match" | "env"> {
  id: UnitId;
  key: unknown;
  /** The run whose span was reused whole. Results may then come only from that run. */
  wholeFrom?: string;
}

/** The reuse state of the steps that a step depends on. */
export interface Upstream {
  since: number;
  /** The id of one of those steps that ran again. */
  ranAgain?: string;
}

/** Decides and tracks reuse within one step. */
export class StepReuse {
  /** The latest generation among the step's work and everything that it depends on. */
  latest: number;
  readonly #rerun: Rerun;
  readonly #plan: Plan;
  readonly #step: Step;
  readonly #since: number;
  readonly #forced: string | undefined;
  /** The earlier runs in which the step had the same dependencies, each with its version of the step. */
  readonly #pasts: { past: PastRun; step: Step }[];
  /** The latest generation among the units so far, by item index. The key -1 covers all units. */
  readonly #units = new Map<number, number>();
  /** The step runs only because its cleanup undid it, which does not make later steps run again. */
  readonly #isOnlyRenewed: boolean = false;
  #copied = 0;
  #ran = 0;

  constructor(rerun: Rerun, plan: Plan, step: Step, skipped: ReadonlySet<string>, upstream: Upstream) {
    const waits = waitsOf(step, plan, skipped);
    const known = rerun.lineage.flatMap((past) =>
      past.plan.steps.flatMap((old) => (old.id === step.id ? [{ past, step: old }] : [])),
    );
    this.#rerun = rerun;
    this.#plan = plan;
    this.#step = step;
    this.#since = rerun.forced?.has(step.id) ? rerun.generation : upstream.since;
    this.#pasts = known.filter(({ past, step: old }) => waitsOf(old, past.plan, past.skipped) === waits);
    this.latest = this.#since;
    if (rerun.forced?.has(step.id)) this.#forced = rerun.forced.get(step.id);
    else if (upstream.ranAgain !== undefined) this.#forced = `waits for ${upstream.ranAgain}`;
    else if (known.length === 0) this.#forced = "is new";
    else if (this.#pasts.length === 0) this.#forced = "the steps before it have changed";
    else if (step.kind === "signal") this.#forced = "a signal is never reused";
    else if ("cleanup" in step) {
      const isAsBefore = ({ past, step: old }: (typeof known)[number]): boolean =>
        past.outputs.has(old.id) && stepSignature(old, past.plan) === stepSignature(step, plan);
      this.#forced = "has cleanup";
      this.#isOnlyRenewed = this.#pasts.slice(0, 1).some(isAsBefore);
    }
  }

  get hasRunAgain(): boolean {
    return this.latest === this.#rerun.generation;
  }

  /** Returns the earlier results that match, newest first. */
  candidates(query: ReuseQuery): ReusableResult[] {
    const name = formatName(query.id);
    return this.#usable(query).flatMap(({ past, step }) => {
      const result = past.results.get(name);
      const stands = result && this.#matches(query, result, past, step) && this.#wasAccepted(query.id, result, past);
      return stands ? this.#reusable(query, past, result) : [];
    });
  }

  /** Returns the earlier runs of a queued child, which decides for itself what to reuse from them. */
  queuedRuns(query: ReuseQuery): (ReusableResult & { child: string })[] {
    return this.#usable(query).flatMap(({ past, step }) => {
      const handed = past.queued.get(formatName(query.id));
      const isSame = handed && (handed.meta?.span === undefined || this.#matches(query, handed, past, step));
      return isSame ? this.#reusable(query, past, handed).map((kept) => ({ ...kept, child: handed.run })) : [];
    });
  }

  /** Returns the runs that may have completed the whole span which starts here. */
  runsFor(id: UnitId): string[] {
    const since = this.#sinceFor(id);
    return this.#usable({ id }).flatMap(({ past }) =>
      past.root.generation >= since && !past.root.isMocked ? [past.root.id] : [],
    );
  }

  /** Builds the rerun state for a unit's child run. */
  forChild(id: UnitId, wholeFrom: string | undefined, report: (generation: number) => void): Rerun {
    const lineage = this.#usable({ id, wholeFrom }).flatMap(({ past }) => past.children.get(formatName(id)) ?? []);
    return { lineage, generation: this.#rerun.generation, since: this.#sinceFor(id), report };
  }

  /** Counts work that was reused from `generation`, or by default work that runs now. */
  count(id: UnitId, generation = this.#rerun.generation): void {
    if (this.#isOnlyRenewed) return;
    if (generation === this.#rerun.generation) this.#ran++;
    else this.#copied++;
    this.latest = Math.max(this.latest, generation);
    this.#rerun.report?.(generation);
    // A check that runs again does not affect later rounds, unless it changes the files.
    if (id.role !== undefined) return;
    const isFollowed = this.#step.kind === "map" && (this.#step.gate ?? this.#step.graph);
    const lanes = isFollowed && id.index !== undefined ? [-1, id.index] : [-1];
    for (const lane of lanes) this.#units.set(lane, Math.max(this.#units.get(lane) ?? 0, generation));
  }

  /** Records that an item of a graph depends on `needs`. */
  follow(index: number, needs: number[]): void {
    this.#units.set(
      index,
      needs.reduce((latest, need) => Math.max(latest, this.#units.get(need) ?? 0), this.#units.get(index) ?? 0),
    );
  }

  /** Returns the indexes of a map's items in the order in which they landed in the latest reusable run. */
  landingOrder(): number[] {
    const { past } = this.#usable({ id: { step: this.#step.id } })[0] ?? {};
    const units = Array.from(past?.results.values() ?? [], ({ meta }) => meta?.unit);
    return units.flatMap((unit) => (unit?.step === this.#step.id && unit.role === "land" ? (unit.index ?? []) : []));
  }

  describe({ isSkipped }: { isSkipped: boolean }): ReuseNote {
    if (this.#forced !== undefined) return { action: "run", why: this.#forced };
    const { past, step } = this.#pasts[0] as { past: PastRun; step: Step };
    const isEdited = stepSignature(step, past.plan) !== stepSignature(this.#step, this.#plan);
    if (isSkipped !== past.skipped.has(step.id) && (isSkipped || this.#copied === 0))
      return { action: "run", why: isSkipped ? "is skipped now" : "was skipped before" };
    if (this.#ran === 0)
      return { action: "reuse", why: isEdited ? "the edit reaches none of its units" : "is unchanged" };
    const otherwise = past.outputs.has(step.id)
      ? "its inputs or files differ, or something in it runs again"
      : "did not succeed before";
    const why = this.#step.if ? `has if: ${this.#step.if}` : isEdited ? "was edited" : otherwise;
    return this.#copied === 0 ? { action: "run", why } : { action: "partly", why: `${why}; ${this.#copied} reused` };
  }

  /** The oldest generation that may be reused here, given the work that came before in this run. */
  #sinceFor({ index }: UnitId): number {
    return Math.max(this.#since, this.#units.get(index ?? -1) ?? 0);
  }

  /** Rejected work is never reused unless the gate has changed. An `if` step is reused only as part of a whole span. */
  #usable({ id, wholeFrom }: Pick<ReuseQuery, "id" | "wholeFrom">): { past: PastRun; step: Step }[] {
    if (this.#sinceFor(id) === this.#rerun.generation || "cleanup" in this.#step) return [];
    if (wholeFrom !== undefined) return this.#pasts.filter(({ past }) => past.root.id === wholeFrom);
    if (this.#step.if) return [];
    const lanes = [laneOf(id), { ...laneOf(id), index: undefined }].map(formatName);
    const gateOf = (step: Step, plan: Plan): unknown => "gate" in step && step.gate && gateSignature(step.gate, plan);
    return this.#pasts.filter(
      ({ past, step }) =>
        !lanes.some((lane) => past.rejected.has(lane)) || gateOf(step, past.plan) !== gateOf(this.#step, this.#plan),
    );
  }

  #matches({ id, key, match, env }: ReuseQuery, { hash, meta }: PastResult, past: PastRun, step: Step): boolean {
    const own = (): string | undefined => (key === undefined ? key : fingerprint(key));
    const isSameKey = meta?.match === undefined ? hash === own() : meta.match === (match ?? own());
    const isSameEnv = meta === undefined || meta.env === env;
    return (
      isSameKey && isSameEnv && definitionOf(id.role, step, past.plan) === definitionOf(id.role, this.#step, this.#plan)
    );
  }

  /** For a result that can also stop a run, whether the earlier run continued past it. */
  #wasAccepted(id: UnitId, { meta }: PastResult, past: PastRun): boolean {
    const lane = laneOf(id);
    // Only a person's rejection is reused. An approval is always asked for again.
    if (id.role === "answer") return past.notes.has(rejectionNote(formatName(lane), id.try ?? 1, id.pass ?? 1));
    if (id.role === "until") {
      const round = formatName(lane);
      return (
        past.outputs.has(id.step) ||
        past.results.has(round) ||
        past.children.has(round) ||
        past.results.has(`${round}/max`)
      );
    }
    // Without a checkpoint, work in a worktree is in the files only if it has landed.
    const isUnrecorded =
      meta?.span === undefined && id.role === undefined && "unit" in this.#step && this.#step.unit.worktree;
    return !isUnrecorded || past.results.has(formatName({ ...lane, role: "land" }));
  }

  #reusable({ id, wholeFrom }: ReuseQuery, past: PastRun, { seq, meta }: PastResult): ReusableResult[] {
    const generation = meta?.generation ?? past.root.generation;
    if (wholeFrom === undefined && generation < this.#sinceFor(id)) return [];
    const source = { run: past.id, tree: past.root.tree };
    return [{ run: past.root.id, span: meta?.span, source, generation, read: () => past.read(seq) }];
  }
}

/** Lists the step's dependencies that were not skipped, as one string to compare. An `if` step has none. */
function waitsOf(step: Step, { steps }: Plan, skipped: ReadonlySet<string>): string {
  const above = step.if ? [] : steps.slice(0, steps.indexOf(step)).filter((each) => !each.if);
  return (step.after ?? above.map(({ id }) => id))
    .filter((id) => !skipped.has(id))
    .toSorted()
    .join();
}
