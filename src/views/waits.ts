import { ancestorsOf } from "../plan/order.ts";
import type { Step } from "../plan/plan.ts";

/** Returns the steps that each step waits for directly, leaving out those that another of its waits implies. */
export function directWaits(steps: Step[]): Map<string, string[]> {
  const ancestors = ancestorsOf(steps);
  const direct = new Map<string, string[]>();
  for (const step of steps.filter((step) => !step.if)) {
    const waits: string[] = [];
    const implied = new Set<string>();
    // Waits are in the order of the plan, and only a later one can imply an earlier one.
    for (const id of [...(step.after ?? ancestors.get(step.id) ?? [])].reverse()) {
      if (implied.has(id)) continue;
      waits.unshift(id);
      for (const ancestor of ancestors.get(id) ?? []) implied.add(ancestor);
    }
    direct.set(step.id, waits);
  }
  return direct;
}
