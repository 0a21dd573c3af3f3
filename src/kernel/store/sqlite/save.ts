// How a transaction reaches SQLite, where a statement costs no round trip.
import { type Operation, query, type Statement } from "../../state/operation.ts";
import { CHUNK_COLUMNS, cellOf, EVENT_COLUMNS, RUN_COLUMNS, RUN_FIELDS } from "../../state/rows.ts";
import type { Run } from "../../state/run.ts";
import type { Change, Transaction } from "../../state/transaction.ts";

const marks = (columns: readonly string[]): string[] => columns.map((_column, index) => `$${index + 1}`);

const INSERT_RUN = `INSERT INTO pawl_runs (${Object.values(RUN_COLUMNS)}) VALUES (${marks(RUN_FIELDS)})`;
const INSERT_EVENT = `INSERT INTO pawl_events VALUES (${marks(EVENT_COLUMNS)})`;
const INSERT_CHUNK = `INSERT INTO pawl_chunks VALUES (${marks(CHUNK_COLUMNS)})`;
const INSERT_BLOB = `INSERT INTO pawl_blobs VALUES ($1, $2)
  ON CONFLICT (hash) DO UPDATE SET body = excluded.body WHERE body <> excluded.body`;

/** By the fields that they set, as bits. */
const updates = new Map<number, string>();

/** False when a run was stale. Whatever was saved by then must be rolled back. */
export function* save(tx: Transaction, changes: Change[]): Operation<boolean> {
  for (const { before, run } of changes) {
    if (!before) yield insert(run);
    else if ((yield update(before, run)).length === 0) return false;
  }
  for (const [hash, body] of tx.blobTexts()) yield* query(INSERT_BLOB, hash, body);
  for (const { run, hash } of tx.uses) yield* query("INSERT OR IGNORE INTO pawl_uses VALUES ($1, $2)", run, hash);
  for (const event of tx.events) yield { sql: INSERT_EVENT, values: EVENT_COLUMNS.map((column) => event[column]) };
  for (const chunk of tx.chunks) yield { sql: INSERT_CHUNK, values: CHUNK_COLUMNS.map((column) => chunk[column]) };
  for (const { run, step, signal, until } of tx.waits.values()) {
    if (signal === null) yield* query("DELETE FROM pawl_waits WHERE run = $1 AND step = $2", run, step);
    else yield* query("INSERT OR IGNORE INTO pawl_waits VALUES ($1, $2, $3, $4)", run, step, signal, until);
  }
  return true;
}

function insert(run: Run): Statement {
  return { sql: INSERT_RUN, values: RUN_FIELDS.map((field) => cellOf(run, field)) };
}

/** SQLite writes every index on a column that is set, so only those that changed are. */
function update(before: Run, run: Run): Statement {
  const fields = RUN_FIELDS.filter((field) => run[field] !== before[field]);
  const bits = fields.reduce((sum, field) => sum | (1 << RUN_FIELDS.indexOf(field)), 0);
  let sql = updates.get(bits);
  if (sql === undefined) {
    const set = fields.map((field, index) => `${RUN_COLUMNS[field]} = $${index + 4}`);
    sql = `UPDATE pawl_runs SET ${set} WHERE id = $1 AND revision = $2 AND created_at = $3 RETURNING 1`;
    updates.set(bits, sql);
  }
  return { sql, values: [run.id, before.revision, before.createdAt, ...fields.map((field) => cellOf(run, field))] };
}
