// The private SQLite file that holds the checkpoints of all runs on this machine.
import { join } from "node:path";
import { messageOf, PawlError } from "../../base/errors.ts";
import { createPrivately, openSqlite, type SqliteDatabase } from "../../base/sqlite.ts";
import { CHECKPOINTS_FILE } from "./file.ts";

const FORMAT = 1;

const TABLES = `
  CREATE TABLE blocks (id INTEGER PRIMARY KEY AUTOINCREMENT, data BLOB NOT NULL);
  CREATE TABLE objects (id TEXT PRIMARY KEY, block INTEGER, start INTEGER, length INTEGER) WITHOUT ROWID;
  CREATE TABLE pins (run TEXT, checkpoint TEXT, PRIMARY KEY (run, checkpoint)) WITHOUT ROWID;
  CREATE TABLE collections (id INTEGER PRIMARY KEY);
  CREATE TABLE journal (seq INTEGER PRIMARY KEY, run TEXT, workspace TEXT, name TEXT, data TEXT,
    UNIQUE (run, workspace, name));
  CREATE TABLE scans (top TEXT PRIMARY KEY, run TEXT, data BLOB);
  CREATE TABLE writes (top TEXT PRIMARY KEY, run TEXT, data TEXT);
  CREATE TABLE turns (top TEXT PRIMARY KEY, run TEXT, data TEXT);
  CREATE TABLE members (run TEXT PRIMARY KEY, root TEXT) WITHOUT ROWID;
  CREATE INDEX members_by_root ON members (root);
  PRAGMA user_version = ${FORMAT}`;

type Value = string | number | Uint8Array | null;

interface Statement {
  all(...values: Value[]): unknown[];
}

export class Database {
  readonly #path: string;
  readonly #statements = new Map<string, Statement>();
  #handle: SqliteDatabase | undefined;
  #isInTransaction = false;

  constructor(stateFolder: string) {
    this.#path = join(stateFolder, CHECKPOINTS_FILE);
  }

  query<Row>(sql: string, ...values: Value[]): Row[] {
    try {
      const statement = this.#statements.get(sql) ?? (this.#open().prepare(sql) as Statement);
      this.#statements.set(sql, statement);
      return statement.all(...values) as Row[];
    } catch (error) {
      if (error instanceof PawlError) throw error;
      throw new PawlError("CHECKPOINT_FAILED", `Pawl cannot use ${this.#path}: ${messageOf(error)}`, {
        hint: "Make room on that disk and see that the file is writable. `pawl gc` removes old checkpoints.",
        cause: error,
      });
    }
  }

  /** Commits all that `work` writes, or none of it. A nested call joins the outer transaction. */
  transaction<Result>(work: () => Result): Result {
    if (this.#isInTransaction) return work();
    this.query("BEGIN IMMEDIATE");
    this.#isInTransaction = true;
    try {
      const result = work();
      this.query("COMMIT");
      return result;
    } catch (error) {
      // SQLite rolls back by itself when the disk is full.
      if (this.#handle?.isTransaction) this.query("ROLLBACK");
      throw error;
    } finally {
      this.#isInTransaction = false;
    }
  }

  close(): void {
    this.#handle?.close();
    this.#handle = undefined;
    this.#statements.clear();
  }

  #open(): SqliteDatabase {
    if (this.#handle) return this.#handle;
    createPrivately(this.#path);
    const handle = openSqlite(this.#path);
    try {
      this.#createTables(handle);
    } catch (error) {
      handle.close();
      throw error;
    }
    this.#handle = handle;
    return handle;
  }

  #createTables(handle: SqliteDatabase): void {
    const format = (): number =>
      (handle.prepare("PRAGMA user_version").all() as [{ user_version: number }])[0].user_version;
    if (format() === 0) {
      handle.exec("BEGIN IMMEDIATE");
      // Another process may have created the tables while this one waited for the lock.
      if (format() === 0) handle.exec(TABLES);
      handle.exec("COMMIT");
    }
    if (format() > FORMAT)
      throw new PawlError("STORE_TOO_NEW", `${this.#path} was written by a newer Pawl`, { hint: "Upgrade Pawl." });
  }
}
