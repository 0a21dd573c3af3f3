import { freePermitsOfDead } from "./claims.ts";
import { type Operation, query } from "./operation.ts";
import { removeExpiredKeys } from "./permits.ts";
import { type Claimant, isHeld, isOpen, type Run } from "./run.ts";
import type { Transaction } from "./transaction.ts";
import { getTrees, treesAmong } from "./trees.ts";

/**
 * Removes each of these trees in which every run has ended and been released, along with the blobs that no other run
 * uses. Returns the ids of the removed roots.
 */
export function* removeTrees(tx: Transaction, ids: string[], claimant: Claimant, until: number): Operation<string[]> {
  const stored = yield* getTrees(ids, { lock: true });
  for (const run of stored) freePermitsOfDead(tx, run, claimant);
  const isInUse = (run: Run): boolean =>
    isOpen(run) || isHeld(run, claimant, tx.now) || tx.has(run.id) || run.updatedAt > until;
  const trees = stored.filter(({ parent }) => parent === null).map(treesAmong(stored));
  const over = trees.filter((tree) => !tree.some(isInUse));
  const runs = over.flat().map(({ id }) => id);
  yield* query("DELETE FROM pawl_runs WHERE id = ANY($1)", runs);
  yield* query("DELETE FROM pawl_events WHERE run = ANY($1)", runs);
  yield* query("DELETE FROM pawl_waits WHERE run = ANY($1)", runs);
  yield* query("DELETE FROM pawl_chunks WHERE run = ANY($1)", runs);
  yield* query("DELETE FROM pawl_marks WHERE owner = ANY($1)", runs);
  yield* query("DELETE FROM pawl_summaries WHERE run = ANY($1)", runs);
  yield* removeExpiredKeys(tx.now);
  const uses = yield* query<{ hash: string }>("DELETE FROM pawl_uses WHERE run = ANY($1) RETURNING hash", runs);
  const hashes = [...new Set(uses.map(({ hash }) => hash))];
  // A writer locks each blob that it stores, so after this lock the next statement sees every use that was in flight.
  yield* query("SELECT 1 FROM pawl_blobs WHERE hash = ANY($1) ORDER BY hash FOR UPDATE", hashes);
  yield* query(
    "DELETE FROM pawl_blobs WHERE hash = ANY($1) AND NOT EXISTS (SELECT 1 FROM pawl_uses WHERE hash = pawl_blobs.hash)",
    hashes,
  );
  return over.map(([root]) => (root as Run).id);
}
