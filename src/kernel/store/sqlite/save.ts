// Saves a transaction to SQLite. A statement costs no round trip there, so this uses many small ones.
import { type Operation, query, type Statement, type Value } from "../../state/operation.ts";
import { CHUNK_COLUMNS, cellOf, EVENT_COLUMNS, type EventRow, RUN_COLUMNS, RUN_FIELDS } from "../../state/rows.ts";
import type { Run } from "../../state/run.ts";
import type { Change, Transaction } from "../../state/transaction.ts";

const placeholders = (columns: readonly string[], row = 0): string[] =>
  columns.map((_column, index) => `$${row * columns.length + index + 1}`);

const INSERT_RUN = `INSERT INTO pawl_runs (${Object.values(RUN_COLUMNS)}) VALUES (${placeholders(RUN_FIELDS)})`;
const INSERT_EVENT = `INSERT INTO pawl_events VALUES (${placeholders(EVENT_COLUMNS)})`;
const EVENTS_AT_ONCE = 20;
const INSERT_EVENTS = `INSERT INTO pawl_events VALUES ${Array.from({ length: EVENTS_AT_ONCE }, (_, row) => `(${placeholders(EVENT_COLUMNS, row)})`)}`;
const INSERT_CHUNK = `INSERT INTO pawl_chunks VALUES (${placeholders(CHUNK_COLUMNS)})`;
const INSERT_BLOB = `INSERT INTO pawl_blobs VALUES ($1, $2)
  ON CONFLICT (hash) DO UPDATE SET body = excluded.body WHERE body <> excluded.body`;

interface Update {
  sql: string;
  fields: (keyof Run)[];
}

/** The update statements, cached by a bit mask of the fields that they set. */
const updates = new Map<number, Update>();

/** Saves a transaction. Returns false if a run was stale, and then the caller must roll back. */
export function* save(tx: Transaction, changes: Change[]): Operation<boolean> {
  for (const { before, run } of changes) {
    if (!before) yield insert(run);
    else if ((yield update(before, run)).length === 0) return false;
  }
  for (const [hash, body] of tx.blobTexts()) yield* query(INSERT_BLOB, hash, body);
  for (const { run, hash } of tx.uses) yield* query("INSERT OR IGNORE INTO pawl_uses VALUES ($1, $2)", run, hash);
  yield* insertEvents(tx.events);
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

/** Sets only the columns that changed, because SQLite rewrites every index on a column that is set. */
function update(before: Run, run: Run): Statement {
  const changed = changedFields(before, run);
  const { sql, fields } = updates.get(changed) ?? planUpdate(changed);
  const values = fields.map((field) => cellOf(run, field));
  values.push(run.id, before.revision, before.createdAt);
  return { sql, values };
}

function planUpdate(changed: number): Update {
  const fields = RUN_FIELDS.filter((_field, index) => changed & (1 << index));
  const set = fields.map((field, index) => `${RUN_COLUMNS[field]} = $${index + 1}`);
  const where = ["id", "revision", "created_at"].map((column, index) => `${column} = $${fields.length + index + 1}`);
  const planned = { sql: `UPDATE pawl_runs SET ${set} WHERE ${where.join(" AND ")} RETURNING 1`, fields };
  updates.set(changed, planned);
  return planned;
}

/** Returns a bit mask of the fields that differ, in the order of `RUN_FIELDS`. */
function changedFields(before: Run, run: Run): number {
  let bits = 0;
  for (let index = 0; index < RUN_FIELDS.length; index++) {
    const field = RUN_FIELDS[index] as keyof Run;
    if (run[field] !== before[field]) bits |= 1 << index;
  }
  return bits;
}

/** One statement for many rows costs much less than one for each. */
function* insertEvents(events: EventRow[]): Operation<void> {
  for (let next = 0; next < events.length; ) {
    const count = events.length - next >= EVENTS_AT_ONCE ? EVENTS_AT_ONCE : 1;
    const values: Value[] = [];
    for (const { run, seq, at, type, name, data, value, blob, checksum } of events.slice(next, next + count))
      values.push(run, seq, at, type, name, data, value, blob, checksum);
    yield { sql: count === 1 ? INSERT_EVENT : INSERT_EVENTS, values };
    next += count;
  }
}
