import type { Plan, Step } from "./plan.ts";
import { someStep } from "./tree.ts";

const isCleaned = (step: Step): boolean => "cleanup" in step && step.cleanup !== undefined;

/** Returns whether a step of the plan, or of any plan below it, has `cleanup`. */
export function hasCleanup(plan: Plan): boolean {
  return someStep(plan, isCleaned);
}

/** Returns whether a cancel may leave something to run. */
export function hasTeardown(plan: Plan): boolean {
  return someStep(plan, (step) => step.if === "always" || isCleaned(step));
}
