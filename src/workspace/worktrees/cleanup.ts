import { existsSync } from "node:fs";
import { type GitContext, git, gitFields } from "../git/run.ts";
import type { Checkout } from "./checkout.ts";

/**
 * Whether the ref can be deleted without loss. After a forced landing, only the ref may hold one side of a conflict.
 */
export function isDisposable({ record, hasWork, hasNestedWork }: Checkout): boolean {
  if (hasNestedWork) return false;
  return record.outcome === "landed" ? !record.conflicts?.length : !hasWork && !record.inUse;
}

/** Whether the worktree holds work to protect. A user who deleted its ref or its repository has given the work up. */
export async function holdsWork(checkout: Checkout): Promise<boolean> {
  if (isDisposable(checkout) || !existsSync(checkout.home.cwd)) return false;
  return git(checkout.home, "for-each-ref", checkout.ref).then(Boolean, () => true);
}

/** Removes a worktree's folder. Unsaved work of a stopped run is saved first, so that only ignored files are lost. */
export async function saveAndRemove(checkout: Checkout): Promise<void> {
  checkout.reload();
  const { accepted, inUse } = checkout.record;
  if (checkout.isReady && !accepted) await checkout.keep((await checkout.read()).work, checkout.secrets());
  await checkout.remove();
  if (inUse) checkout.save({ collected: true });
}

export async function deleteRefs(home: GitContext, ...prefixes: string[]): Promise<void> {
  if (!existsSync(home.cwd)) return;
  const listed = await git(home, "for-each-ref", "--format=%(refname)", ...prefixes);
  const orders = listed.split("\n").flatMap((name) => (name ? [`delete ${name}`, ""] : []));
  await gitFields(home, ["update-ref", "-z", "--stdin"], orders);
}

/** Deletes a completed run's disposable worktrees, along with their refs and the refs of the run's origins. */
export async function dropRefs(checkouts: Checkout[]): Promise<void> {
  // Check again, because `saveAndRemove` may just have found work in one.
  for (const checkout of checkouts.filter(isDisposable)) {
    await deleteRefs(checkout.home, checkout.ref.replace(/\/work$/, ""), `refs/pawl/${checkout.record.runId}/origin`);
    await checkout.forget();
  }
}
