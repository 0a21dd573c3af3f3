import type { Plan } from "./plan.ts";
import { someStep } from "./tree.ts";

/**
 * Returns the first step that needs a worktree, in this plan or a child. `folders` leads from the run's folder to that
 * step's.
 */
export function firstIsolated({ steps, workingDirectory = "." }: Plan): { id: string; folders: string[] } | undefined {
  for (const step of steps) {
    if (!("unit" in step)) continue;
    if (step.unit.worktree) return { id: step.id, folders: [workingDirectory] };
    const below = step.unit.kind === "child" ? firstIsolated(step.unit.plan) : undefined;
    if (below) return { id: `${step.id}/${below.id}`, folders: [workingDirectory, ...below.folders] };
  }
  return undefined;
}

/** Returns whether the plan, or a plan below it, has a map with both a queue and worktrees. */
export function queuesWorktrees(plan: Plan): boolean {
  return someStep(plan, (step) => step.kind === "map" && step.queue !== undefined && Boolean(step.unit.worktree));
}
