// Transitions that only a run's owner may make. Each is fenced by the epoch of its lease.
import { PawlError } from "../../base/errors.ts";
import { type Claim, takeOwnership } from "./claims.ts";
import { create, type NewRun, notifyParent, reopen, stop } from "./commands.ts";
import type { StopBody } from "./events.ts";
import type { Operation } from "./operation.ts";
import { type Claimant, holds, isHeld, isStopped, type Lease, type Run } from "./run.ts";
import { type Transaction, topicOf } from "./transaction.ts";

/** A lease, and the last event that its owner has seen. */
export interface Position extends Lease {
  seen: number;
}

export function leaseLost(id: string): PawlError {
  return new PawlError("LEASE_LOST", `Run ${id} was canceled, or taken by another process`);
}

/** Returns the run, or undefined if the lease is lost. The transaction then commits only if the lease still holds. */
export function* owned(tx: Transaction, lease: Lease): Operation<Run | undefined> {
  const run = yield* tx.get(lease.id);
  return holds(lease, run) ? tx.touch(run) : undefined;
}

/** Like `owned`, but also returns a canceled run, which its owner must still renew and release. */
function* ownedOrCanceled(tx: Transaction, lease: Lease): Operation<Run | undefined> {
  const run = yield* tx.get(lease.id);
  return run.epoch === lease.epoch && run.owner !== null ? run : undefined;
}

export function* renew(tx: Transaction, leases: Lease[], leaseMs: number): Operation<void> {
  for (const lease of leases) {
    const run = yield* ownedOrCanceled(tx, lease);
    if (run) run.dueAt = tx.now + leaseMs;
  }
}

/** Releases a run without a result, so that another process may claim it at once. */
export function* release(tx: Transaction, lease: Lease): Operation<void> {
  const run = yield* ownedOrCanceled(tx, lease);
  if (!run) return;
  Object.assign(run, { owner: null, dueAt: isStopped(run.status) ? null : tx.now });
  tx.topics.add(topicOf("run", run.id));
}

/** A run that has made progress did not cause its earlier crashes, so they no longer count against it. */
export function* resetCrashCount(tx: Transaction, lease: Lease): Operation<void> {
  const run = yield* owned(tx, lease);
  if (run) run.crashes = 0;
}

/** Parks all of the runs or none. It refuses if any has an event that its owner has not seen, so no wake-up is lost. */
export function* park(tx: Transaction, positions: Position[], wakeAt: number | null): Operation<boolean> {
  const runs: Run[] = [];
  for (const position of positions) {
    const run = yield* owned(tx, position);
    if (run?.seq !== position.seen) return false;
    runs.push(run);
  }
  for (const run of runs) Object.assign(run, { status: "waiting", owner: null, dueAt: wakeAt, crashes: 0 });
  return true;
}

/** Stops a run. Only a queued child posts an event to its parent, since a parent in the same group is told directly. */
export function* conclude(tx: Transaction, run: Run, event: StopBody): Operation<void> {
  stop(tx, run, event);
  if (run.queue !== null) yield* notifyParent(tx, run);
}

export type ChildEntry =
  { create: NewRun } | { resume: string; value?: string; unlessFailed: boolean } | { follow: string };

/**
 * Creates, resumes or rejoins a child. A child with no queue is claimed even if it is held, because it belongs to the
 * owner of its parent, and the caller has proved to be that owner.
 */
export function* enterChild(tx: Transaction, entry: ChildEntry, claimant: Claimant): Operation<Claim | undefined> {
  const child =
    "create" in entry ? create(tx, entry.create) : yield* tx.get("resume" in entry ? entry.resume : entry.follow);
  const isQueued = child.queue !== null;
  const isOutOfReach = child.status === "completed" || (isQueued && isHeld(child, claimant, tx.now));
  if ("resume" in entry && !isOutOfReach && !(entry.unlessFailed && child.status === "failed"))
    reopen(tx, child, entry.value);
  return isQueued || isStopped(child.status) ? undefined : yield* takeOwnership(tx, child, claimant);
}
