// Saves a transaction to PostgreSQL in one statement, and so in one round trip. The statement has a CTE for each table
// that changes. Each of those selects from `fresh`, which has no row if a run was stale, so then nothing is written.
import { type Operation, query, type Value } from "../../state/operation.ts";
import { cellOf, EVENT_COLUMNS, RUN_COLUMNS, RUN_FIELDS } from "../../state/rows.ts";
import type { Run } from "../../state/run.ts";
import type { Change, Transaction } from "../../state/transaction.ts";
import { DATABASE_NOW } from "./clock.ts";
import type { Receipt } from "./receipt.ts";

const BLOB_BYTES_PER_STATEMENT = 16 * 1024 * 1024;

/** A notification's payload must be under 8000 bytes, and a topic is at most 800. */
const TOPICS_PER_NOTIFICATION = 9;

/** This modulus keeps a sum of timestamps within the integers that JavaScript represents exactly. */
const CYCLE_MS = 1_000_000_007;

const FIXED = ["id", "workflow", "version", "title", "parent", "scope", "labels", "queue", "priority", "createdAt"];
const CHANGING = RUN_FIELDS.filter((field) => !FIXED.includes(field));

/** The fields of a run that change when a step's result is appended. */
const APPENDING: (keyof Run)[] = ["revision", "seq", "usage", "updatedAt"];
const NOT_APPENDING = CHANGING.filter((field) => !APPENDING.includes(field));

// `fresh` does not see a run that another process has just created with the same id. This clause then sets a null
// revision, which fails the statement.
const ON_STORED_RUN = `ON CONFLICT (id) DO UPDATE SET ${CHANGING.filter((field) => field !== "revision").map(
  (field) => `${RUN_COLUMNS[field]} = excluded.${RUN_COLUMNS[field]}`,
)}, revision = CASE excluded.revision WHEN pawl_runs.revision + 1 THEN excluded.revision END`;

const ON_STORED_BLOB = "ON CONFLICT (hash) DO UPDATE SET body = excluded.body WHERE pawl_blobs.body <> excluded.body";

/** Collects the values of a statement as it is built, and returns their placeholders. */
class Placeholders {
  readonly values: Value[] = [];

  of(value: Value): string {
    return `$${this.values.push(value)}`;
  }

  /**
   * The list is wrapped in a subquery, because a planner that sees its length would plan the statement again for every
   * commit.
   */
  list(texts: string[]): string {
    return `(SELECT ${this.of(texts)}::text[])`;
  }

  rows(table: string, rows: object[]): string {
    return `json_populate_recordset(NULL::${table}, ${this.of(JSON.stringify(rows))})`;
  }

  insert(table: string, rows: object[], onConflict = ""): string {
    return `INSERT INTO ${table} SELECT * FROM ${this.rows(table, rows)} WHERE EXISTS (TABLE fresh) ${onConflict}`;
  }
}

/** Saves a transaction. Returns the database's time, or undefined if a run was stale and nothing was saved. */
export function* save(
  tx: Transaction,
  changes: Change[],
  { id, receipt, onlyIfNew }: Sender,
): Operation<number | undefined> {
  const placeholders = new Placeholders();
  const blobs = tx.blobs.size > 0 ? yield* saveExcessBlobs(new Map(tx.blobTexts())) : [];
  const parts = [
    ...(onlyIfNew ? [newRunPart(changes, placeholders)] : runParts(changes, placeholders)),
    receipt && receiptPart(receipt, tx.now, placeholders),
    tx.events.length > 0 && eventPart(tx, placeholders),
    tx.chunks.length > 0 && placeholders.insert("pawl_chunks", tx.chunks),
    blobs.length > 0 && placeholders.insert("pawl_blobs", blobs, ON_STORED_BLOB),
    blobs.length > 0 && placeholders.insert("pawl_uses", tx.uses, "ON CONFLICT DO NOTHING"),
    ...(tx.waits.size > 0 ? waitParts(tx, placeholders) : []),
  ].filter(Boolean);
  const hints = tx.topics.size > 0 ? `, ${notifyPart(id, tx, placeholders)}` : "";
  const named = parts.map((part, index) => `${index === 0 ? "fresh" : `part${index}`} AS (${part})`);
  const sql = `WITH ${named} SELECT ${DATABASE_NOW} AS now${hints} FROM fresh`;
  return ((yield { sql, values: placeholders.values }) as { now: number }[])[0]?.now;
}

interface Sender {
  /** The id lets a process ignore its own notifications. */
  id: string;
  receipt?: Receipt;
  /**
   * Whether the only change is a new run. If its id is taken nothing is saved, since an error would end the
   * application's transaction.
   */
  onlyIfNew?: boolean;
}

function newRunPart(changes: Change[], placeholders: Placeholders): string {
  const rows = placeholders.rows(
    "pawl_runs",
    changes.map(({ run }) => toRow(run)),
  );
  return `INSERT INTO pawl_runs SELECT * FROM ${rows} WHERE true ON CONFLICT DO NOTHING RETURNING 1`;
}

/** Returns the CTEs that save the runs. The first of them becomes `fresh`. */
function runParts(changes: Change[], placeholders: Placeholders): string[] {
  const { before, run } = changes[0] ?? {};
  if (changes.length === 1 && before && run) {
    const fields = NOT_APPENDING.every((field) => run[field] === before[field]) ? APPENDING : CHANGING;
    const set = fields.map((field) => `${RUN_COLUMNS[field]} = ${placeholders.of(cellOf(run, field))}`);
    const where = `id = ${placeholders.of(run.id)} AND revision = ${placeholders.of(before.revision)}
      AND created_at = ${placeholders.of(before.createdAt)}`;
    return [`UPDATE pawl_runs SET ${set} WHERE ${where} RETURNING 1`];
  }
  const rows = changes.map(({ run: each }) => toRow(each));
  const stored = changes.flatMap((change) => change.before ?? []);
  if (stored.length === 0) return ["SELECT", placeholders.insert("pawl_runs", rows)];
  // Revisions only increase, so their sum is unchanged only if each one is. The rows are locked in the order of their
  // ids.
  const fresh = `SELECT FROM unnest(${placeholders.list(stored.map(({ id }) => id).sort())}) AS wanted,
    LATERAL (SELECT revision, created_at FROM pawl_runs WHERE id = wanted FOR UPDATE) AS locked
    HAVING count(*) = ${placeholders.of(stored.length)}
      AND sum(revision) = ${placeholders.of(stored.reduce((sum, { revision }) => sum + revision, 0))}
      AND sum(created_at % ${CYCLE_MS}) = ${placeholders.of(stored.reduce((sum, each) => sum + (each.createdAt % CYCLE_MS), 0))}`;
  return [fresh, placeholders.insert("pawl_runs", rows, ON_STORED_RUN)];
}

function toRow(run: Run): object {
  const row: Record<string, Value> = {};
  for (const field of RUN_FIELDS) if (run[field] !== null) row[RUN_COLUMNS[field]] = cellOf(run, field);
  return row;
}

/** Stores the receipt. If `didCommit` has blocked this commit, the number is set to null, which fails the statement. */
function receiptPart({ writer, number }: Receipt, now: number, placeholders: Placeholders): string {
  return `INSERT INTO pawl_receipts SELECT ${placeholders.of(writer)}, ${placeholders.of(number)}, ${placeholders.of(now)} FROM fresh
    ON CONFLICT (writer) DO UPDATE
    SET number = CASE WHEN pawl_receipts.number < excluded.number THEN excluded.number END, at = excluded.at`;
}

function eventPart({ events }: Transaction, placeholders: Placeholders): string {
  const [event] = events;
  if (!event || events.length > 1) return placeholders.insert("pawl_events", events);
  return `INSERT INTO pawl_events SELECT ${EVENT_COLUMNS.map((column) => placeholders.of(event[column]))} FROM fresh`;
}

function waitParts({ waits }: Transaction, placeholders: Placeholders): (string | false)[] {
  const opened = [...waits.values()].filter(({ signal }) => signal !== null);
  const ended = [...waits.values()].filter(({ signal }) => signal === null);
  return [
    opened.length > 0 && placeholders.insert("pawl_waits", opened, "ON CONFLICT DO NOTHING"),
    ended.length > 0 &&
      `DELETE FROM pawl_waits WHERE run = ANY(${placeholders.list(ended.map(({ run }) => run))}::text[])
       AND (run, step) IN (SELECT run, step FROM ${placeholders.rows("pawl_waits", ended)}) AND EXISTS (TABLE fresh)`,
  ];
}

/**
 * Saves early the blobs that would make one statement too large, and returns the rest. All go in the order of their
 * hashes.
 */
function* saveExcessBlobs(all: Map<string, string>): Operation<object[]> {
  let blobs: { hash: string; body: string }[] = [];
  let bytes = 0;
  for (const hash of [...all.keys()].sort()) {
    const body = all.get(hash) as string;
    if (bytes > BLOB_BYTES_PER_STATEMENT) {
      const rows = "json_populate_recordset(NULL::pawl_blobs, $1)";
      yield* query(`INSERT INTO pawl_blobs SELECT * FROM ${rows} ${ON_STORED_BLOB}`, JSON.stringify(blobs));
      [blobs, bytes] = [[], 0];
    }
    blobs.push({ hash, body });
    bytes += body.length;
  }
  return blobs;
}

function notifyPart(sender: string, tx: Transaction, placeholders: Placeholders): string {
  const topics = [...tx.topics];
  const hints = Array.from({ length: Math.ceil(topics.length / TOPICS_PER_NOTIFICATION) }, (_none, index) =>
    JSON.stringify([sender, ...topics.slice(index * TOPICS_PER_NOTIFICATION, (index + 1) * TOPICS_PER_NOTIFICATION)]),
  );
  return `(SELECT count(pg_notify('pawl_hints', hint)) FROM unnest(${placeholders.list(hints)}) AS hint)`;
}
