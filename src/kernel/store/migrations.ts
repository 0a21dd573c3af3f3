import { PawlError } from "../../base/errors.ts";
import { type Operation, query } from "../state/operation.ts";

/** The parts of a table definition that differ between the databases. */
export interface Dialect {
  /** The type of a 64-bit integer. */
  int: string;
  /** The type of text that sorts by its bytes. */
  key: string;
  /** The options that follow a table's columns. */
  table: string;
  /** The options for a table that is best stored in the order of its primary key. */
  clustered: string;
}

export type Migration = (dialect: Dialect) => string[];

/** Each entry takes the database one version up. Once released, an entry never changes. */
export const MIGRATIONS: Migration[] = [
  ({ int, key, table, clustered }) => [
    `CREATE TABLE pawl_runs (
      id ${key} PRIMARY KEY,
      workflow TEXT NOT NULL,
      version TEXT,
      title ${key} NOT NULL,
      parent ${key},
      scope ${key},
      labels TEXT NOT NULL,
      queue ${key},
      priority ${int} NOT NULL,
      status TEXT NOT NULL,
      owner ${key},
      epoch ${int} NOT NULL,
      revision ${int} NOT NULL,
      seq ${int} NOT NULL,
      due_at ${int},
      deadline_at ${int},
      crashes ${int} NOT NULL,
      outcome ${int},
      usage TEXT NOT NULL,
      created_at ${int} NOT NULL,
      started_at ${int},
      updated_at ${int} NOT NULL
    ) ${table}`,
    "CREATE INDEX pawl_runs_parent ON pawl_runs (parent, created_at)",
    "CREATE INDEX pawl_runs_scope ON pawl_runs (scope, parent, created_at) WHERE scope IS NOT NULL",
    "CREATE INDEX pawl_runs_title ON pawl_runs (title, parent, created_at) WHERE parent IS NULL",
    "CREATE INDEX pawl_runs_status ON pawl_runs (status, parent, created_at) WHERE parent IS NULL AND status <> 'completed'",
    "CREATE INDEX pawl_runs_due ON pawl_runs (queue, priority, due_at) WHERE queue IS NOT NULL AND due_at IS NOT NULL",
    "CREATE INDEX pawl_runs_owner ON pawl_runs (owner) WHERE owner IS NOT NULL AND queue IS NOT NULL",
    `CREATE TABLE pawl_events (
      run ${key} NOT NULL,
      seq ${int} NOT NULL,
      at ${int} NOT NULL,
      type TEXT NOT NULL,
      name TEXT,
      data TEXT,
      value TEXT,
      blob ${key},
      checksum ${int} NOT NULL,
      PRIMARY KEY (run, seq)
    ) ${clustered}`,
    `CREATE TABLE pawl_blobs (hash ${key} PRIMARY KEY, body TEXT NOT NULL) ${table}`,
    `CREATE TABLE pawl_uses (run ${key} NOT NULL, hash ${key} NOT NULL, PRIMARY KEY (run, hash)) ${clustered}`,
    "CREATE INDEX pawl_uses_hash ON pawl_uses (hash)",
    `CREATE TABLE pawl_waits (
      run ${key} NOT NULL,
      step ${key} NOT NULL,
      signal ${key} NOT NULL,
      until ${int},
      PRIMARY KEY (run, step)
    ) ${clustered}`,
    "CREATE INDEX pawl_waits_signal ON pawl_waits (signal)",
    `CREATE TABLE pawl_slots (name ${key} PRIMARY KEY, paused_until ${int} NOT NULL, state TEXT NOT NULL) ${table}`,
    `CREATE TABLE pawl_schedules (
      name ${key} PRIMARY KEY,
      workflow TEXT NOT NULL,
      version TEXT,
      queue TEXT NOT NULL,
      cron TEXT NOT NULL,
      timezone TEXT NOT NULL,
      input TEXT,
      labels TEXT NOT NULL,
      next_at ${int},
      last_run TEXT
    ) ${table}`,
    "CREATE INDEX pawl_schedules_next ON pawl_schedules (next_at)",
    `CREATE TABLE pawl_workers (id ${key}, queue ${key}, until ${int} NOT NULL, PRIMARY KEY (id, queue)) ${table}`,
    `CREATE TABLE pawl_receipts (writer ${key} PRIMARY KEY, number ${int} NOT NULL, at ${int} NOT NULL) ${table}`,
  ],
  ({ int, key, table, clustered }) => [
    "ALTER TABLE pawl_runs ADD COLUMN limits TEXT",
    `CREATE TABLE pawl_limits (name ${key} PRIMARY KEY, state TEXT NOT NULL, expires_at ${int}) ${table}`,
    `CREATE TABLE pawl_line (
      name ${key} NOT NULL,
      run ${key} NOT NULL,
      priority ${int} NOT NULL,
      arrival ${int} NOT NULL,
      PRIMARY KEY (run, name)
    ) ${clustered}`,
    "CREATE INDEX pawl_line_order ON pawl_line (name, priority DESC, arrival)",
    `CREATE TABLE pawl_chunks (
      run ${key} NOT NULL,
      step ${key} NOT NULL,
      number ${int} NOT NULL,
      restarts ${int} NOT NULL,
      value TEXT NOT NULL,
      checksum ${int} NOT NULL,
      PRIMARY KEY (run, step, number)
    ) ${clustered}`,
  ],
  ({ key, clustered }) => [
    `CREATE TABLE pawl_marks (owner ${key} NOT NULL, name ${key} NOT NULL, value TEXT NOT NULL, PRIMARY KEY (owner, name)) ${clustered}`,
  ],
  ({ key, table }) => [`CREATE TABLE pawl_summaries (run ${key} PRIMARY KEY, body TEXT NOT NULL) ${table}`],
];

/** Returns the migrations that a database with a `pawl_migrations` table still needs. */
export function* missingMigrations(migrations: Migration[]): Operation<Migration[]> {
  const [row] = yield* query<{ version: number | null }>("SELECT max(version) AS version FROM pawl_migrations");
  const version = row?.version ?? 0;
  if (version <= migrations.length) return migrations.slice(version);
  throw new PawlError(
    "STORE_TOO_NEW",
    `The database is at version ${version}, and this Pawl knows versions up to ${migrations.length}`,
    { hint: "Upgrade Pawl." },
  );
}

/**
 * Applies the missing migrations, checking again in case another process was first. The caller holds a transaction and
 * a lock.
 */
export function* migrate(migrations: Migration[], dialect: Dialect): Operation<void> {
  yield* query("CREATE TABLE IF NOT EXISTS pawl_migrations (version INTEGER PRIMARY KEY)");
  for (const migration of yield* missingMigrations(migrations)) {
    for (const sql of migration(dialect)) yield* query(sql);
    yield* query("INSERT INTO pawl_migrations (version) SELECT coalesce(max(version), 0) + 1 FROM pawl_migrations");
  }
}
