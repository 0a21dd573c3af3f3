// How a transaction's runs and events reach PostgreSQL: in one statement, and so in one round trip.
import { type Operation, query } from "../../state/operation.ts";
import { cellOf, RUN_COLUMNS, RUN_FIELDS } from "../../state/rows.ts";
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
const SAVE = `WITH fresh AS (
    SELECT coalesce(sum(revision), 0) = $2 AS ok
    FROM unnest($1::text[]) AS wanted, LATERAL (SELECT revision FROM pawl_runs WHERE id = wanted FOR UPDATE) AS locked
  ), receipt AS (
    INSERT INTO pawl_receipts SELECT $6, $7, $8 FROM fresh WHERE ok
    ON CONFLICT (writer) DO UPDATE SET number = $7, at = $8 WHERE pawl_receipts.number < $7 RETURNING 1
  ), runs AS (
    INSERT INTO pawl_runs SELECT * FROM json_populate_recordset(NULL::pawl_runs, $3) WHERE EXISTS (TABLE receipt)
    ON CONFLICT (id) DO UPDATE SET ${CHANGING.map((column) => `${column} = excluded.${column}`)},
      revision = CASE excluded.revision WHEN pawl_runs.revision + 1 THEN excluded.revision END
  ), events AS (
    INSERT INTO pawl_events SELECT * FROM json_populate_recordset(NULL::pawl_events, $4) WHERE EXISTS (TABLE receipt)
  ), blobs AS (${BLOBS("$5", "EXISTS (TABLE receipt)")})
  SELECT ${DATABASE_NOW} AS now, (SELECT count(pg_notify('pawl_hints', hint)) FROM unnest($9::text[]) AS hint) FROM receipt`;

/** Gives the database's time, or undefined when a run was stale and nothing was saved. */
export function* save(tx: Transaction, changes: Change[], { writer, number }: Receipt): Operation<number | undefined> {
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
  const [row] = yield* query<{ now: number }>(
    SAVE,
    stored.map(({ id }) => id).sort(),
    stored.reduce((sum, { revision }) => sum + revision, 0),
    ...[runs, tx.events, blobs].map((rows) => JSON.stringify(rows)),
    ...[writer, number, tx.now, notifications(writer, [...tx.topics])],
  );
  return row?.now;
}

export function isSave(sql: string): boolean {
  return sql === SAVE;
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
