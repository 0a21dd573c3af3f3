import type { Command } from "../../plan/plan.ts";
import { check } from "../command.ts";
import type { UnitControl } from "../types.ts";
import type { WorktreeRequest } from "./types.ts";
import { Worktree } from "./worktree.ts";

export interface Merged {
  tree: string;
  commit: string;
}

function scratchOf({ tools, record }: Worktree, commit?: string): Worktree {
  const { runId, name, origin, checks } = record;
  return new Worktree(tools, { runId, name: `${name}/land~${checks?.count}` }, origin, commit);
}

/** Ends the last check if it is still going, and removes its worktree, which holds nobody's work. */
export async function dropCheck(worktree: Worktree): Promise<void> {
  const { name, checks } = worktree.record;
  if (checks?.tree === undefined) return;
  const scratch = scratchOf(worktree);
  await worktree.stop(`${name}/land`, checks.count);
  // Before the scratch goes, so that a crash between the two cannot lead to adopting a check that has lost its files.
  worktree.save({ checks: { ...checks, tree: "" } });
  await scratch.forget();
  worktree.save({ checks: { count: checks.count } });
}

/** Runs the gate's command on a merged tree, and gives why it failed. A check that outlived its engine is adopted. */
export async function checkMerged(
  worktree: Worktree,
  { tree, commit }: Merged,
  request: WorktreeRequest & { command: Command },
  control: UnitControl,
): Promise<string | undefined> {
  if (worktree.record.checks?.tree !== tree) {
    await dropCheck(worktree);
    worktree.save({ checks: { count: (worktree.record.checks?.count ?? 0) + 1, tree } });
  }
  const { name, checks } = worktree.record;
  try {
    const scratch = scratchOf(worktree, commit);
    const entered = await scratch.enter(request, control);
    const own = { name: `${name}/land`, attempt: checks?.count as number };
    const ran = entered.ok
      ? await check(scratch.machine, { ...request, ...own, cwd: entered.value }, control)
      : entered;
    if (!ran.ok) return `${ran.message}\n${ran.tail ?? ""}`;
    return ran.value.passed ? undefined : (ran.value.feedback ?? "");
  } finally {
    await dropCheck(worktree);
  }
}
