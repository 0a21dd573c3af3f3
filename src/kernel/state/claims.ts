// How a process comes to own a run.
import { cancelDescendants, notifyParent, recordInterruption, stop } from "./commands.ts";
import { BlockedError, deadlineError, toFailure } from "./errors.ts";
import type { RunEvent } from "./events.ts";
import { isAdmitted } from "./limits.ts";
import type { Operation } from "./operation.ts";
import { damageOf } from "./rows.ts";
import { type Claimant, isHeld, isStopped, type Run } from "./run.ts";
import type { Transaction } from "./transaction.ts";

/** A claimed run, with the first events of its feed if the claim has read them. */
export interface Claim {
  run: Run;
  events: RunEvent[];
}

/** A run is blocked when this many owners in a row have died without making progress. */
export const MAX_CRASHES = 5;

/** Makes the claimant the run's owner. Raising the epoch fences off every later write by the previous owner. */
export function* takeOwnership(tx: Transaction, run: Run, { owner, leaseMs }: Claimant): Operation<Claim> {
  recordInterruption(tx, run);
  Object.assign(run, { status: "running", owner, epoch: run.epoch + 1, dueAt: tx.now + leaseMs, updatedAt: tx.now });
  run.startedAt ??= tx.now;
  const isNew = run.revision === 0;
  return { run: { ...run }, events: isNew ? yield* tx.feed(run, 0) : [] };
}

/** Frees a run whose owner is gone. */
export function disown(tx: Transaction, run: Run): void {
  if (run.owner === null) return;
  run.owner = null;
  if (isStopped(run.status)) run.dueAt = null;
  else Object.assign(run, { crashes: run.crashes + 1, dueAt: Math.min(run.dueAt as number, tx.now) });
}

/** Claims a run, unless a live process holds it or it cannot proceed. */
export function* claim(tx: Transaction, run: Run, claimant: Claimant): Operation<Claim | undefined> {
  if (isHeld(run, claimant, tx.now)) return undefined;
  disown(tx, run);
  if (isStopped(run.status)) return undefined;
  if (!isAdmitted(run, tx.now)) return yield* expireInLine(tx, run);
  const obstacle = damageOf(run) ?? (run.crashes < MAX_CRASHES ? undefined : yield* crashLoopError(tx, run));
  if (!obstacle) return yield* takeOwnership(tx, run, claimant);
  stop(tx, run, { type: "run.blocked", data: { error: toFailure(obstacle), reopen: [] } });
  yield* notifyParent(tx, run);
  return undefined;
}

/** Fails a run whose deadline passed while its limits held it back, since it has no owner to notice that. */
function* expireInLine(tx: Transaction, run: Run): Operation<undefined> {
  if (run.deadlineAt === null || run.deadlineAt > tx.now) return;
  yield* cancelDescendants(tx, run);
  stop(tx, run, { type: "run.failed", data: { error: toFailure(deadlineError(run.id)), reopen: [] } });
}

/** Frees the permits of a canceled run whose owner has died, since that owner will never release them. */
export function freePermitsOfDead(tx: Transaction, run: Run, claimant: Claimant): void {
  const isKept = run.limits !== null && isStopped(run.status) && run.owner !== null;
  if (isKept && !isHeld(run, claimant, tx.now)) disown(tx, tx.open(run));
}

function* crashLoopError(tx: Transaction, run: Run): Operation<BlockedError> {
  const steps = yield* stepsInFlight(tx, run);
  const where = steps.length === 0 ? "outside any step" : `in step ${steps.join(", ")}`;
  return new BlockedError(`The process that ran ${run.workflow} has died ${run.crashes} times in a row, ${where}`, {
    code: "CRASH_LOOP",
    hint: "Fix what ends the process, then resume the run.",
  });
}

/**
 * Returns the steps that were running at the last crash. After a crash, a step's start is committed before its work.
 */
function* stepsInFlight(tx: Transaction, root: Run): Operation<string[]> {
  const steps = new Set<string>();
  for (const run of (yield* tx.tree(root)).filter(({ status }) => status === "running")) {
    for (const { type, name } of yield* tx.feed(run, Math.max(0, run.seq - 2 * MAX_CRASHES))) {
      if (type === "step.started") steps.add(name);
      else steps.delete(name as string);
    }
  }
  return [...steps];
}
