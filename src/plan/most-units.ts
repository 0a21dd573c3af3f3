import { choicesOf } from "./choices.ts";
import type { MapStep, Plan, Step, UnitStep } from "./plan.ts";

function mostTimes(step: UnitStep | MapStep, { maxMapItems }: Plan): number {
  if (step.kind === "unit") return step.repeat?.max ?? 1;
  return "value" in step.over && Array.isArray(step.over.value) ? step.over.value.length : maxMapItems;
}

function mostOfStep(step: Step, plan: Plan): number {
  if (!("unit" in step)) return 0;
  const { unit, gate } = step;
  const each = unit.kind === "child" ? mostUnits(unit.plan) : 1;
  return each * mostTimes(step, plan) * (unit.retry.max + 1) * (gate?.maxLoops ?? 1);
}

/** The most units that a plan can run before it stops, with every retry, try and round. */
export function mostUnits(plan: Plan): number {
  return plan.steps.reduce((sum, step) => sum + mostOfStep(step, plan), 0);
}

/** Whether a plan, or one of its children, has a prompt or a judge. */
export function usesEngines({ steps }: Plan): boolean {
  return steps.some(
    (step) =>
      "unit" in step && (choicesOf(step).length > 0 || (step.unit.kind === "child" && usesEngines(step.unit.plan))),
  );
}
