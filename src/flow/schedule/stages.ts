// A stage is a set of steps that may overlap. Every other step runs entirely before or after it. Stages depend on the
// plan and the routes so far, and never on timing, so a replay and a rerun find the same ones.
import { ancestorsOf } from "../../plan/order.ts";
import type { Step } from "../../plan/plan.ts";
import { withPrefix } from "../errors.ts";
import type { Job } from "../job.ts";
import { StepReuse, type Upstream } from "../record/reuse.ts";
import { closeShared, openShared } from "../record/shared.ts";
import type { Scope, SharedSpan } from "../scope.ts";
import type { Routing } from "./route.ts";
import type { StepEnd } from "./step.ts";

interface Stage {
  /** The steps of the stage that have not passed yet. */
  left: Set<Step>;
  shared?: Promise<SharedSpan | undefined>;
}

export class Stages {
  readonly #scope: Scope;
  readonly #routing: Routing;
  /** The steps that are in no stage yet. Empty when no two steps can overlap, or their files are not recorded. */
  #later: Step[];
  readonly #ancestors: Map<string, Set<string>>;
  readonly #stages = new Map<Step, Stage>();

  constructor(scope: Scope, steps: Step[], routing: Routing) {
    const { workspace, shared } = scope.location;
    this.#scope = scope;
    this.#routing = routing;
    this.#later = workspace.timeline && !shared && steps.some(({ after }) => after) ? steps : [];
    this.#ancestors = ancestorsOf(this.#later);
  }

  /** Runs a step in its stage. The last to pass takes the stage's checkpoint, before any later step starts. */
  within(job: Job, upstream: Upstream, run: () => Promise<StepEnd> | StepEnd): Promise<StepEnd> | StepEnd {
    if (this.#later.includes(job.step)) this.#begin(job, upstream);
    const stage = this.#stages.get(job.step);
    return stage?.shared ? this.#shared(job, stage, run) : run();
  }

  async #shared(job: Job, stage: Stage, run: () => Promise<StepEnd> | StepEnd): Promise<StepEnd> {
    try {
      const shared = (await stage.shared) as SharedSpan;
      job.location = { ...job.location, shared };
      const end = await run();
      if (end.passed) stage.left.delete(job.step);
      if (end.passed && stage.left.size === 0) await closeShared(this.#scope, job.location, shared);
      return end;
    } catch (error) {
      return { passed: false, error: withPrefix(`Step ${job.step.id}`, error) };
    }
  }

  #begin(job: Job, upstream: Upstream): void {
    const skipped = this.#routing.predictSkips(this.#later);
    const later = this.#later.filter(({ id }) => !skipped.has(id));
    this.#later = later;
    if (!later.includes(job.step)) return;
    let size = 1;
    const precedes = (step: Step): boolean =>
      later.slice(size).every(({ id }) => this.#ancestors.get(id)?.has(step.id));
    while (!later.slice(0, size).every(precedes)) size++;
    const steps = later.slice(0, size);
    this.#later = later.slice(size);
    const stage: Stage = { left: new Set(steps) };
    for (const step of steps) this.#stages.set(step, stage);
    if (steps.filter((step) => "unit" in step).length < 2) return;
    const name = steps.map(({ id }) => id).join("+");
    stage.shared = openShared({ job, lane: job.lane, name, steps, runs: this.#runsFor(steps, upstream) });
  }

  /** Returns the earlier runs in which all of these steps had the same dependencies as now. */
  #runsFor(steps: Step[], upstream: Upstream): string[] {
    const { rerun, plan } = this.#scope;
    if (!rerun) return [];
    const ids = new Set(steps.map(({ id }) => id));
    // Dependencies inside the stage are part of a step's definition, so the span's key already covers them.
    const first = steps.filter(({ id }) => ![...(this.#ancestors.get(id) ?? [])].some((each) => ids.has(each)));
    if (steps.some(({ id }) => rerun.forced?.has(id))) return [];
    const runs = first.map((step) =>
      new StepReuse(rerun, plan, step, this.#routing.skipped, upstream).runsFor({ step: step.id }),
    );
    return runs.reduce((common, own) => common.filter((run) => own.includes(run)));
  }
}
