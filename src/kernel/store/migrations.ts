import { PawlError } from "../../base/errors.ts";
import { type Operation, query } from "../state/operation.ts";

/** Each entry takes the database one version up. Once released, an entry never changes. */
export const MIGRATIONS: string[][] = [
  [
    `CREATE TABLE pawl_runs (
      id TEXT PRIMARY KEY,
      workflow TEXT NOT NULL,
      parent TEXT,
      scope TEXT,
      labels TEXT NOT NULL,
      status TEXT NOT NULL,
      owner TEXT,
      epoch INTEGER NOT NULL,
      seq INTEGER NOT NULL,
      due_at INTEGER,
      outcome INTEGER,
      usage TEXT NOT NULL,
      created_at INTEGER NOT NULL,
      updated_at INTEGER NOT NULL
    ) STRICT`,
    "CREATE INDEX pawl_runs_parent ON pawl_runs (parent, created_at)",
    "CREATE INDEX pawl_runs_scope ON pawl_runs (scope, parent, created_at) WHERE scope IS NOT NULL",
    `CREATE TABLE pawl_events (
      run TEXT NOT NULL,
      seq INTEGER NOT NULL,
      at INTEGER NOT NULL,
      type TEXT NOT NULL,
      name TEXT,
      data TEXT,
      value TEXT,
      blob TEXT,
      PRIMARY KEY (run, seq)
    ) STRICT, WITHOUT ROWID`,
    "CREATE TABLE pawl_blobs (hash TEXT PRIMARY KEY, body TEXT NOT NULL) STRICT",
  ],
];

/** The migrations that the database still needs. */
export function* missingMigrations(migrations: string[][]): Operation<string[][]> {
  yield* query("CREATE TABLE IF NOT EXISTS pawl_migrations (version INTEGER PRIMARY KEY)");
  const [row] = yield* query<{ version: number | null }>("SELECT max(version) AS version FROM pawl_migrations");
  const version = row?.version ?? 0;
  if (version <= migrations.length) return migrations.slice(version);
  throw new PawlError(
    "STORE_TOO_NEW",
    `The database is at version ${version}, and this Pawl knows versions up to ${migrations.length}`,
    { hint: "Upgrade Pawl." },
  );
}

/** Runs under the write lock, and looks again: another process may have got there first. */
export function* migrate(migrations: string[][]): Operation<void> {
  for (const statements of yield* missingMigrations(migrations)) {
    for (const sql of statements) yield* query(sql);
    yield* query("INSERT INTO pawl_migrations (version) SELECT coalesce(max(version), 0) + 1 FROM pawl_migrations");
  }
}
