import type { Worktree } from "../../units/worktrees/worktree.ts";

/** Whether nothing would be lost with its refs. Forced work would: the folder need not hold its side of a conflict. */
export function isSpent({ record, hasWork, hasNestedWork }: Worktree): boolean {
  if (hasNestedWork) return false;
  return record.outcome === "landed" ? !record.conflicts?.length : !hasWork && !record.inUse;
}
