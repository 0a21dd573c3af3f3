import type { Plan } from "./plan.ts";
import { someStep } from "./tree.ts";

/** The first step that needs a worktree, here or in a child, and the folders that lead from the run's own to its. */
export function firstIsolated({ steps, workingDirectory = "." }: Plan): { id: string; folders: string[] } | undefined {
  for (const step of steps) {
    if (!("unit" in step)) continue;
    if (step.unit.worktree) return { id: step.id, folders: [workingDirectory] };
    const below = step.unit.kind === "child" ? firstIsolated(step.unit.plan) : undefined;
    if (below) return { id: `${step.id}/${below.id}`, folders: [workingDirectory, ...below.folders] };
  }
  return undefined;
}

/** Whether it, or a child of it, has a map with both a queue and worktrees. */
export function queuesWorktrees(plan: Plan): boolean {
  return someStep(plan, (step) => step.kind === "map" && step.queue !== undefined && Boolean(step.unit.worktree));
}
