import type { Json } from "../../base/json.ts";
import type { Step } from "../../plan/plan.ts";
import { Job } from "../job.ts";
import { StepReuse, type Upstream } from "../record/reuse.ts";
import type { Scope } from "../scope.ts";
import type { Routing } from "./route.ts";
import { Stages } from "./stages.ts";
import { runStep, type StepEnd, skipStep } from "./step.ts";

/** What the steps that one waits for have come to. */
interface Waited extends Upstream {
  passed: boolean;
}

export function jobFor(scope: Scope, step: Step, routing: Routing, upstream: Upstream, error?: Json): Job {
  const { rerun, plan } = scope;
  return new Job(scope, step, rerun && new StepReuse(rerun, plan, step, routing.skipped, upstream), error);
}

export function startOf({ rerun }: Scope): Upstream {
  return { since: rerun?.since ?? 0 };
}

/**
 * Starts each step as soon as those that it waits for have passed. A failure holds back only what waits for it, so
 * other branches finish and are kept. Gives the errors in the order of the file.
 */
export async function runInOrder(scope: Scope, routing: Routing, onFailure: () => void): Promise<unknown[]> {
  const steps = scope.plan.steps.filter((step) => !step.if);
  const stages = new Stages(scope, steps, routing);
  const errors = new Map<Step, unknown>();

  async function run(step: Step, waited: Waited): Promise<Waited> {
    if (!waited.passed) return waited;
    const job = jobFor(scope, step, routing, waited);
    const end = (): Promise<StepEnd> | StepEnd => (routing.skips(step) ? skipStep(job) : runStep(job, routing));
    const { passed, error } = await stages.within(job, waited, end);
    if (error) {
      errors.set(step, error);
      onFailure();
    }
    const { latest: since = 0, hasRunAgain } = job.reuse ?? {};
    return { passed, since, ranAgain: waited.ranAgain ?? (hasRunAgain ? step.id : undefined) };
  }

  async function join(ends: Promise<Waited>[]): Promise<Waited> {
    const all = await Promise.all(ends);
    return {
      passed: all.every(({ passed }) => passed),
      since: Math.max(startOf(scope).since, ...all.map(({ since }) => since)),
      ranAgain: all.find(({ ranAgain }) => ranAgain)?.ranAgain,
    };
  }

  const ends = new Map<string, Promise<Waited>>();
  let above = join([]);
  for (const step of steps) {
    const waited = step.after ? join(step.after.map((id) => ends.get(id) as Promise<Waited>)) : above;
    const end = waited.then((state) => run(step, state));
    ends.set(step.id, end);
    above = step.after ? join([above, end]) : end;
  }
  await above;
  return steps.filter((step) => errors.has(step)).map((step) => errors.get(step));
}
