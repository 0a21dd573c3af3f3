import type { Step } from "../plan/plan.ts";

/** Returns the steps that each step waits for directly, leaving out those that another of its waits implies. */
export function directWaits(steps: Step[]): Map<string, string[]> {
  const ancestors = new Map<string, Set<string>>();
  const direct = new Map<string, string[]>();
  for (const step of steps.filter((step) => !step.if)) {
    const own: string[] = [];
    const all = new Set<string>();
    // Waits are in the order of the plan, and only a later one can imply an earlier one.
    for (const id of (step.after ?? [...ancestors.keys()]).toReversed()) {
      if (all.has(id)) continue;
      own.unshift(id);
      for (const each of [id, ...(ancestors.get(id) ?? [])]) all.add(each);
    }
    direct.set(step.id, own);
    ancestors.set(step.id, all);
  }
  return direct;
}
