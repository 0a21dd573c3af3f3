import type { Step } from "../plan/plan.ts";

/** Returns the steps that each step waits for directly, leaving out those that another of its waits implies. */
export function directWaits(steps: Step[]): Map<string, string[]> {
  const ancestors = new Map<string, Set<string>>();
  const direct = new Map<string, string[]>();
  for (const step of steps.filter((step) => !step.if)) {
    const waits = step.after ?? [...ancestors.keys()];
    const implied = new Set(waits.flatMap((id) => [...(ancestors.get(id) ?? [])]));
    direct.set(
      step.id,
      waits.filter((id) => !implied.has(id)),
    );
    ancestors.set(step.id, new Set([...waits, ...implied]));
  }
  return direct;
}
