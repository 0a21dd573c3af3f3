// A mark is a small named value outside any run's feed. Processes use marks to agree on who does a thing once.
import { type Operation, query } from "./operation.ts";
import type { Transaction } from "./transaction.ts";

export interface MarkId {
  /** Marks whose owner is a run's id are removed with that run. All others stay until they are cleared. */
  owner: string;
  name: string;
}

export function* listMarks(owner: string): Operation<Map<string, string>> {
  const rows = yield* query<{ name: string; value: string }>(
    "SELECT name, value FROM pawl_marks WHERE owner = $1",
    owner,
  );
  return new Map(rows.map(({ name, value }) => [name, value]));
}

export function* getMark({ owner, name }: MarkId): Operation<string | undefined> {
  const rows = yield* query<{ value: string }>(
    "SELECT value FROM pawl_marks WHERE owner = $1 AND name = $2",
    owner,
    name,
  );
  return rows[0]?.value;
}

/** Sets a mark. `blobs` are kept for as long as the run that owns the mark. */
export function* setMark(tx: Transaction, { owner, name }: MarkId, value: string, blobs: string[]): Operation<void> {
  for (const body of blobs) tx.keep(owner, body);
  const upsert = "INSERT INTO pawl_marks VALUES ($1, $2, $3) ON CONFLICT (owner, name) DO UPDATE SET value = $3";
  yield* query(upsert, owner, name, value);
}

/** Changes a mark only if it still has the value `from`, and returns whether it did. Undefined stands for no mark. */
export function* swapMark({ owner, name }: MarkId, from: string | undefined, to: string): Operation<boolean> {
  const changed = yield* from === undefined
    ? query("INSERT INTO pawl_marks VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING name", owner, name, to)
    : query(
        "UPDATE pawl_marks SET value = $3 WHERE owner = $1 AND name = $2 AND value = $4 RETURNING name",
        ...[owner, name, to, from],
      );
  return changed.length > 0;
}

/** Removes a mark, unless its value has changed. */
export function* clearMark({ owner, name }: MarkId, value: string): Operation<void> {
  yield* query("DELETE FROM pawl_marks WHERE owner = $1 AND name = $2 AND value = $3", owner, name, value);
}
