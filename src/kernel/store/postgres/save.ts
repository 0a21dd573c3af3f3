// How a transaction's runs and events reach PostgreSQL: in one statement, and so in one round trip.
import { type Operation, query } from "../../state/operation.ts";
import { cellOf, type EventRow, RUN_COLUMNS, RUN_FIELDS } from "../../state/rows.ts";
import type { Run } from "../../state/run.ts";
import type { Change, Transaction } from "../../state/transaction.ts";

/**
 * A connection can break after a commit and before its answer. So each commit stores its number, which is even, and a
 * writer that heard nothing asks: it finds that number, or else leaves the next one, which bars a commit still on its way.
 */
export interface Receipt {
  writer: string;
  number: number;
}

export const DATABASE_NOW = "floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint";

const BLOB_BYTES_A_STATEMENT = 16 * 1024 * 1024;

/** A notification's payload must be under 8000 bytes, and a topic is at most 800. */
const TOPICS_A_NOTIFICATION = 9;

const FIXED = ["id", "workflow", "version", "parent", "scope", "labels", "queue", "priority", "revision", "created_at"];
const CHANGING = Object.values(RUN_COLUMNS).filter((column) => !FIXED.includes(column));

const BLOBS = (rows: string, condition: string): string =>
  `INSERT INTO pawl_blobs SELECT * FROM json_populate_recordset(NULL::pawl_blobs, ${rows}) WHERE ${condition}
   ON CONFLICT (hash) DO UPDATE SET body = excluded.body WHERE pawl_blobs.body <> excluded.body`;

// Revisions only rise, so their sum is as it was read only if each is. The rows are locked in the order of their ids.
// A run that another process has just made under the same id is not seen here, and fails the insert with a null.
// The lists are hidden in subqueries: a planner that sees their lengths plans the statement anew for every commit.
const SAVE = `WITH fresh AS (
    SELECT coalesce(sum(revision), 0) = $2 AND count(*) = cardinality($1) AS ok
    FROM unnest((SELECT $1::text[])) AS wanted, LATERAL (SELECT revision FROM pawl_runs WHERE id = wanted FOR UPDATE) AS locked
  ), receipt AS (
    INSERT INTO pawl_receipts SELECT $6, $7, $8 FROM fresh WHERE ok
    ON CONFLICT (writer) DO UPDATE SET number = $7, at = $8 WHERE pawl_receipts.number < $7 RETURNING 1
  ), runs AS (
    INSERT INTO pawl_runs SELECT * FROM json_populate_recordset(NULL::pawl_runs, $3) WHERE EXISTS (TABLE receipt)
    ON CONFLICT (id) DO UPDATE SET ${CHANGING.map((column) => `${column} = excluded.${column}`)},
      revision = CASE excluded.revision WHEN pawl_runs.revision + 1 THEN excluded.revision END
  ), events AS (
    INSERT INTO pawl_events SELECT * FROM json_populate_recordset(NULL::pawl_events, $4) WHERE EXISTS (TABLE receipt)
  ), blobs AS (${BLOBS("$5", "EXISTS (TABLE receipt)")}), uses AS (
    INSERT INTO pawl_uses SELECT * FROM json_populate_recordset(NULL::pawl_uses, $10) WHERE EXISTS (TABLE receipt)
    ON CONFLICT DO NOTHING
  )
  SELECT ${DATABASE_NOW} AS now, (SELECT count(pg_notify('pawl_hints', hint)) FROM unnest((SELECT $9::text[])) AS hint) FROM receipt`;

/** What a step's result changes in its run. */
const APPENDING = new Set<keyof Run>(["seq", "revision", "updatedAt", "usage"]);
const NOT_APPENDING = RUN_FIELDS.filter((field) => !APPENDING.has(field));

// The same for one event in one run, at a fifth of the cost. A receipt that was barred fails it with a null.
const APPEND = `WITH run AS (
    UPDATE pawl_runs SET revision = $2::bigint + 1, seq = $3, updated_at = $4, usage = $5 WHERE id = $1 AND revision = $2 RETURNING 1
  ), receipt AS (
    INSERT INTO pawl_receipts SELECT $6, $7, $4 FROM run
    ON CONFLICT (writer) DO UPDATE SET number = CASE WHEN pawl_receipts.number < $7 THEN $7 END, at = $4
  ) INSERT INTO pawl_events SELECT $1, $3, $4, $8, $9, $10, $11, NULL, $12 FROM run RETURNING ${DATABASE_NOW} AS now`;

/** Gives the database's time, or undefined when a run was stale and nothing was saved. */
export function* save(tx: Transaction, changes: Change[], receipt: Receipt): Operation<number | undefined> {
  const [row] = yield* isAppend(tx, changes)
    ? append(tx, changes[0] as Change, receipt)
    : saveAll(tx, changes, receipt);
  return row?.now;
}

function isAppend({ events, blobs, topics }: Transaction, changes: Change[]): boolean {
  if (changes.length !== 1 || events.length !== 1 || blobs.size + topics.size > 0) return false;
  const { before, run } = changes[0] as Change;
  return before !== undefined && NOT_APPENDING.every((field) => run[field] === before[field]);
}

function append(tx: Transaction, { run }: Change, { writer, number }: Receipt): Operation<{ now: number }[]> {
  const { type, name, data, value, checksum } = tx.events[0] as EventRow;
  const ofRun = [run.id, run.revision - 1, run.seq, tx.now, cellOf(run, "usage")];
  return query(APPEND, ...ofRun, writer, number, type, name, data, value, checksum);
}

function* saveAll(tx: Transaction, changes: Change[], { writer, number }: Receipt): Operation<{ now: number }[]> {
  let blobs: { hash: string; body: string }[] = [];
  let bytes = 0;
  for (const hash of [...tx.blobs.keys()].sort()) {
    const body = tx.blobs.get(hash) as string;
    if (bytes > BLOB_BYTES_A_STATEMENT) {
      yield* query(BLOBS("$1", "true"), JSON.stringify(blobs));
      [blobs, bytes] = [[], 0];
    }
    blobs.push({ hash, body });
    bytes += body.length;
  }
  const stored = changes.flatMap(({ before }) => before ?? []);
  const runs = changes.map(({ run }) =>
    Object.fromEntries(RUN_FIELDS.map((field) => [RUN_COLUMNS[field], cellOf(run, field)])),
  );
  return yield* query<{ now: number }>(
    SAVE,
    stored.map(({ id }) => id).sort(),
    stored.reduce((sum, { revision }) => sum + revision, 0),
    ...[runs, tx.events, blobs].map((rows) => JSON.stringify(rows)),
    ...[writer, number, tx.now, notifications(writer, [...tx.topics]), JSON.stringify(tx.uses)],
  );
}

export function isSave(sql: string): boolean {
  return sql === APPEND || sql === SAVE;
}

/** Whether the commit with this number happened. If it has not, it never will. */
export function* settle({ writer, number }: Receipt): Operation<boolean> {
  const [row] = yield* query<{ number: number }>(
    `INSERT INTO pawl_receipts VALUES ($1, $2::bigint + 1, ${DATABASE_NOW}) ON CONFLICT (writer) DO UPDATE
     SET number = CASE pawl_receipts.number WHEN $2 THEN $2 ELSE excluded.number END RETURNING number`,
    writer,
    number,
  );
  return row?.number === number;
}

function notifications(writer: string, topics: string[]): string[] {
  const count = Math.ceil(topics.length / TOPICS_A_NOTIFICATION);
  return Array.from({ length: count }, (_none, index) =>
    JSON.stringify([writer, ...topics.slice(index * TOPICS_A_NOTIFICATION, (index + 1) * TOPICS_A_NOTIFICATION)]),
  );
}
