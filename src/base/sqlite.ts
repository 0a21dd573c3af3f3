import { closeSync, existsSync, mkdirSync, openSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { messageOf } from "./errors.ts";

/** A value that can be bound to a statement's parameter. */
type SqlValue = string | number | null;

/** The parts of a prepared statement that Pawl uses. */
interface SqliteStatement {
  /** Runs the statement, and returns its rows. */
  all(...values: SqlValue[]): unknown[];
  /** Runs a statement that returns no rows. */
  run(...values: SqlValue[]): unknown;
  /** Decides whether integers are read as BigInts, in `node:sqlite`. */
  setReadBigInts?(on: boolean): unknown;
  /** Decides whether integers are read as BigInts, in better-sqlite3 and `bun:sqlite`. */
  safeIntegers?(on: boolean): unknown;
}

/** What Pawl uses of `node:sqlite`, better-sqlite3 and `bun:sqlite`. Each has one of every optional pair. */
export interface SqliteDatabase {
  /** Whether a transaction is open, in `node:sqlite`. */
  readonly isTransaction?: boolean;
  /** Whether a transaction is open, in better-sqlite3 and `bun:sqlite`. */
  readonly inTransaction?: boolean;
  /** Runs SQL that has no parameters. */
  exec(sql: string): unknown;
  /** Compiles one statement. */
  prepare(sql: string): SqliteStatement;
  /** Closes the database. Pawl calls this only on a handle that it opened itself. */
  close(): unknown;
}

type Driver = { DatabaseSync: new (path: string) => SqliteDatabase };

const BUSY_TIMEOUT_MS = 30_000;

const RUN_DATABASES = Symbol.for("pawl.runDatabases");

/** The paths of the files in which this process keeps runs. It is global because a worker's module has its own copy of Pawl. */
export function runDatabases(): Set<string> {
  const shared = globalThis as { [RUN_DATABASES]?: Set<string> };
  shared[RUN_DATABASES] ??= new Set();
  return shared[RUN_DATABASES];
}

/** Makes a database's file and folder for their owner alone. SQLite gives its other files the mode of this one. */
export function createPrivately(path: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  createFile(path);
}

function createFile(path: string): void {
  // To close a file that exists would drop this process's locks on it.
  if (!existsSync(path)) closeSync(openSync(path, "a", 0o600));
}

/**
 * Opens a database in which a commit survives a power cut. A new one is for its owner alone. The journal mode is stored
 * in the file, so one that is another program's is opened with `keepsJournalMode`.
 */
export function openSqlite(path: string, { keepsJournalMode = false } = {}): SqliteDatabase {
  // Node 22 has the module too, but prints a warning whenever it is loaded.
  const name = Number.parseInt(process.versions.node, 10) >= 24 ? "node:sqlite" : "@photostructure/sqlite";
  const { DatabaseSync } = createRequire(import.meta.url)(name) as Driver;
  try {
    if (path !== ":memory:" && !path.startsWith("file:")) createFile(path);
  } catch {
    // SQLite reports a path that cannot be opened.
  }
  const database = new DatabaseSync(path);
  try {
    database.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}; PRAGMA synchronous = FULL`);
    // Only macOS needs this, and heeds it: its plain sync stops at the drive's cache.
    database.exec("PRAGMA fullfsync = ON");
    // A log that is still growing costs the file system a commit of its own at each sync. A short one is soon reused.
    database.exec("PRAGMA wal_autocheckpoint = 150");
    // This can fail without waiting for the busy timeout, when several processes meet a new file.
    if (!keepsJournalMode) whenUnlocked(() => database.exec("PRAGMA journal_mode = WAL"));
  } catch (error) {
    database.close();
    throw error;
  }
  return database;
}

/** Whether another connection holds the lock that was needed. Only SQLite's own message is passed on by every library. */
export function isBusy(error: unknown): boolean {
  return messageOf(error) === "database is locked";
}

/** Does what the busy timeout would. */
export function whenUnlocked<Result>(statement: () => Result): Result {
  const deadline = Date.now() + BUSY_TIMEOUT_MS;
  for (;;) {
    try {
      return statement();
    } catch (error) {
      if (!isBusy(error) || Date.now() > deadline) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    }
  }
}
