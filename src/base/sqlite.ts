import { createRequire } from "node:module";

type SqlValue = string | number | null;

interface SqliteStatement {
  all(...values: SqlValue[]): unknown[];
  run(...values: SqlValue[]): unknown;
  setReadBigInts?(on: boolean): unknown;
  safeIntegers?(on: boolean): unknown;
}

/** What Pawl uses of `node:sqlite`, better-sqlite3 and `bun:sqlite`. Each has one of every optional pair. */
export interface SqliteDatabase {
  readonly isTransaction?: boolean;
  readonly inTransaction?: boolean;
  exec(sql: string): unknown;
  prepare(sql: string): SqliteStatement;
  close(): unknown;
}

type Driver = { DatabaseSync: new (path: string) => SqliteDatabase };

const BUSY_TIMEOUT_MS = 30_000;
const SQLITE_BUSY = 5;

/** Opens a database in which a commit survives a power cut. */
export function openSqlite(path: string): SqliteDatabase {
  // Node 22 has the module too, but prints a warning whenever it is loaded.
  const name = Number.parseInt(process.versions.node, 10) >= 24 ? "node:sqlite" : "@photostructure/sqlite";
  const { DatabaseSync } = createRequire(import.meta.url)(name) as Driver;
  const database = new DatabaseSync(path);
  try {
    database.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}; PRAGMA synchronous = FULL`);
    enterWal(database);
  } catch (error) {
    database.close();
    throw error;
  }
  return database;
}

/** Whether another connection holds the lock that was needed. */
export function isBusy(error: unknown): boolean {
  return ((error as { errcode?: number }).errcode ?? 0) % 256 === SQLITE_BUSY;
}

// Changing the journal mode can fail without waiting for the busy timeout, when several processes meet a new file.
function enterWal(database: SqliteDatabase): void {
  const deadline = Date.now() + BUSY_TIMEOUT_MS;
  for (;;) {
    try {
      database.exec("PRAGMA journal_mode = WAL");
      return;
    } catch (error) {
      if (!isBusy(error) || Date.now() > deadline) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    }
  }
}
