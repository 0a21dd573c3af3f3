import type { Plan, Step } from "./plan.ts";

function hasStep({ steps }: Plan, test: (step: Step) => boolean): boolean {
  return steps.some(
    (step) => test(step) || ("unit" in step && step.unit.kind === "child" && hasStep(step.unit.plan, test)),
  );
}

const isCleaned = (step: Step): boolean => "cleanup" in step && step.cleanup !== undefined;

/** Whether a step of the plan, or of any plan below it, has `cleanup`. */
export function hasCleanup(plan: Plan): boolean {
  return hasStep(plan, isCleaned);
}

/** Whether a cancel may leave something to run. */
export function hasTeardown(plan: Plan): boolean {
  return hasStep(plan, (step) => step.if === "always" || isCleaned(step));
}
