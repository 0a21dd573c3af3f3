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

/**
 * The part of `node:sqlite`, better-sqlite3 and `bun:sqlite` that Pawl uses. Each library has one member of every
 * optional pair.
 */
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

/**
 * Returns the paths of the databases in which this process stores runs. The set is global because a worker's module has
 * its own copy of Pawl.
 */
export function runDatabases(): Set<string> {
  const shared = globalThis as { [RUN_DATABASES]?: Set<string> };
  shared[RUN_DATABASES] ??= new Set();
  return shared[RUN_DATABASES];
}

/**
 * Creates a database's file and folder so that only their owner can read them. SQLite gives its other files the same
 * mode.
 */
export function createPrivately(path: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  createFile(path);
}

function createFile(path: string): void {
  // An existing file is not opened, because closing it would drop this process's locks on it.
  if (!existsSync(path)) closeSync(openSync(path, "a", 0o600));
}

/**
 * Opens a database in which a commit survives a power cut. Only the owner can read a new one. The journal mode is
 * stored in the file, so pass `keepsJournalMode` for another program's database.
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
    // Only macOS needs and honours this setting: its plain fsync stops at the drive's cache.
    database.exec("PRAGMA fullfsync = ON");
    // Keep the write-ahead log short, so that it is soon reused. While it grows, each sync also costs a file system
    // commit.
    database.exec("PRAGMA wal_autocheckpoint = 150");
    // This can fail without waiting for the busy timeout when several processes open a new file at once.
    if (!keepsJournalMode) whenUnlocked(() => database.exec("PRAGMA journal_mode = WAL"));
  } catch (error) {
    database.close();
    throw error;
  }
  return database;
}

/**
 * Returns whether another connection holds a lock that was needed. It tests the message, because only that is the same
 * in every library.
 */
export function isBusy(error: unknown): boolean {
  return messageOf(error) === "database is locked";
}

/** Retries a statement while the database is locked, for the cases in which SQLite ignores its busy timeout. */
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
