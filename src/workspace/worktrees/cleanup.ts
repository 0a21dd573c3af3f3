import { existsSync } from "node:fs";
import { type GitContext, git, gitFields } from "../git/run.ts";
import type { Checkout } from "./checkout.ts";

/** Whether nothing would be lost with its ref. Forced work would: the folder need not hold its side of a conflict. */
export function isDisposable({ record, hasWork, hasNestedWork }: Checkout): boolean {
  if (hasNestedWork) return false;
  return record.outcome === "landed" ? !record.conflicts?.length : !hasWork && !record.inUse;
}

/** Whoever has deleted its ref, or its repository, has given the work up. */
export async function holdsWork(checkout: Checkout): Promise<boolean> {
  if (isDisposable(checkout) || !existsSync(checkout.home.cwd)) return false;
  return git(checkout.home, "for-each-ref", checkout.ref).then(Boolean, () => true);
}

/** Work that a stopped run never kept is kept first, so that only what git ignores is lost. */
export async function removeKept(checkout: Checkout): Promise<void> {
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

/** Forgets the worktrees of one completed run that are spent, with their refs and those of the run's origins. */
export async function dropRefs(checkouts: Checkout[]): Promise<void> {
  // `removeKept` may just have found work in one.
  for (const checkout of checkouts.filter(isDisposable)) {
    await deleteRefs(checkout.home, checkout.ref.replace(/\/work$/, ""), `refs/pawl/${checkout.record.runId}/origin`);
    await checkout.forget();
  }
}
