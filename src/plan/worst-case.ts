import { choicesOf } from "./choices.ts";
import type { MapStep, Plan, Step, UnitStep } from "./plan.ts";
import { someStep } from "./tree.ts";

function maxRepeats(step: UnitStep | MapStep, { maxMapItems }: Plan): number {
  if (step.kind === "unit") return step.repeat?.max ?? 1;
  return "value" in step.over && Array.isArray(step.over.value) ? step.over.value.length : maxMapItems;
}

function worstCaseUnitsOfStep(step: Step, plan: Plan): number {
  if (!("unit" in step)) return 0;
  const { unit, gate } = step;
  const each = unit.kind === "child" ? worstCaseUnits(unit.plan) : 1;
  return each * maxRepeats(step, plan) * (unit.retry.max + 1) * (gate?.maxLoops ?? 1);
}

/** Returns the largest number of units that a plan can run before it stops, counting every retry, try and round. */
export function worstCaseUnits(plan: Plan): number {
  return plan.steps.reduce((sum, step) => sum + worstCaseUnitsOfStep(step, plan), 0);
}

/** Returns whether a plan, or one of its children, has a prompt or a judge. */
export function usesEngines(plan: Plan): boolean {
  return someStep(plan, (step) => "unit" in step && choicesOf(step).length > 0);
}
