import type { Json } from "../base/json.ts";
import type { Step } from "../plan/plan.ts";
import { Job } from "./job.ts";
import { StepReuse } from "./reuse.ts";
import type { Routing } from "./route.ts";
import type { Scope } from "./scope.ts";
import { runStep, skipStep } from "./step.ts";

/** What the steps that one waits for have come to. */
interface Upstream {
  passed: boolean;
  /** In a rerun: one of them that was edited or has run again. */
  reachedBy?: string;
}

export function jobFor(scope: Scope, step: Step, reachedBy?: string, error?: Json): Job {
  return new Job(scope, step, scope.past && new StepReuse(scope, scope.past, step, reachedBy), error);
}

/**
 * Starts each step as soon as those that it waits for have passed. A failure holds back only what waits for it, so
 * other branches finish and are kept. Gives the errors in the order of the file.
 */
export async function runInOrder(scope: Scope, routing: Routing, onFailure: () => void): Promise<unknown[]> {
  const steps = scope.plan.steps.filter((step) => !step.if);
  const errors = new Map<Step, unknown>();

  async function run(step: Step, upstream: Upstream): Promise<Upstream> {
    if (!upstream.passed) return upstream;
    const job = jobFor(scope, step, upstream.reachedBy);
    const { passed, error } = routing.skips(step) ? skipStep(job) : await runStep(job, routing);
    if (error) {
      errors.set(step, error);
      onFailure();
    }
    return { passed, reachedBy: upstream.reachedBy ?? (job.reuse?.reaches ? step.id : undefined) };
  }

  const ends = new Map<string, Promise<Upstream>>();
  let above = join([]);
  for (const step of steps) {
    const upstream = step.after ? join(step.after.map((id) => ends.get(id) as Promise<Upstream>)) : above;
    const end = upstream.then((state) => run(step, state));
    ends.set(step.id, end);
    above = step.after ? join([above, end]) : end;
  }
  await above;
  return steps.filter((step) => errors.has(step)).map((step) => errors.get(step));
}

async function join(ends: Promise<Upstream>[]): Promise<Upstream> {
  const all = await Promise.all(ends);
  return { passed: all.every(({ passed }) => passed), reachedBy: all.find(({ reachedBy }) => reachedBy)?.reachedBy };
}
