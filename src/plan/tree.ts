// A plan embeds the plans of its children and groups. These functions walk that tree.
import type { ChildUnit, Plan, Step } from "./plan.ts";

export function childrenOf({ steps }: Plan): ChildUnit[] {
  return steps.flatMap((step) => ("unit" in step && step.unit.kind === "child" ? [step.unit] : []));
}

/** Returns the plan and every plan below it, parents first. */
export function plansIn(plan: Plan): Plan[] {
  return [plan, ...childrenOf(plan).flatMap((child) => plansIn(child.plan))];
}

/** Returns whether any step of the plan, or of a plan below it, passes the test. */
export function someStep(plan: Plan, test: (step: Step) => boolean): boolean {
  return plan.steps.some(test) || childrenOf(plan).some((child) => someStep(child.plan, test));
}
