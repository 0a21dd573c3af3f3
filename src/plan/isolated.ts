import type { Plan } from "./plan.ts";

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
export function queuesWorktrees({ steps }: Plan): boolean {
  return steps.some((step) => {
    if (step.kind === "map" && step.queue !== undefined && step.unit.worktree) return true;
    return "unit" in step && step.unit.kind === "child" && queuesWorktrees(step.unit.plan);
  });
}
