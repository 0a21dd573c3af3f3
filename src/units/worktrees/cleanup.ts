import { existsSync } from "node:fs";
import { git, gitFields } from "../git/run.ts";
import type { Worktree } from "./worktree.ts";

/** Work that a stopped run never committed is committed first, so that only what git ignores is lost. */
export async function removeKept(worktree: Worktree): Promise<void> {
  worktree.reload();
  const { state, accepted, inUse } = worktree.record;
  if (state === "ready" && !accepted && worktree.isIntact) await worktree.commit();
  await worktree.remove();
  if (inUse) worktree.save({ collected: true });
}

/**
 * Forgets worktrees of one completed run, with their refs and the refs of the run's origins. Any other work keeps its
 * origin alive, as its parent.
 */
export async function dropRefs(worktrees: Worktree[]): Promise<void> {
  for (const worktree of worktrees) {
    const { repository, refs, record } = worktree;
    // `removeKept` may just have found work in it.
    if (worktree.hasWork && record.outcome !== "landed") continue;
    if (existsSync(repository.cwd)) {
      const origins = `refs/pawl/${record.runId}/origin`;
      const listed = await git(repository, "for-each-ref", "--format=%(refname)", refs, origins);
      const orders = listed.split("\n").flatMap((name) => (name ? [`delete ${name}`, ""] : []));
      await gitFields(repository, ["update-ref", "-z", "--stdin"], orders);
    }
    await worktree.forget();
  }
}
