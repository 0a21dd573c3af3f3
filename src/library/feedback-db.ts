import { join } from "node:path";
import { createPrivately, openSqlite, type SqliteDatabase } from "../base/sqlite.ts";
import type { Roots } from "./bundles.ts";

const TABLES = `
  CREATE TABLE IF NOT EXISTS votes (
    id INTEGER PRIMARY KEY, scope TEXT NOT NULL, ref TEXT NOT NULL, run TEXT,
    weight REAL NOT NULL, reasons TEXT NOT NULL, considered INTEGER NOT NULL DEFAULT 0,
    UNIQUE (scope, ref, run));
  CREATE TABLE IF NOT EXISTS proposals (
    id TEXT PRIMARY KEY, scope TEXT NOT NULL, ref TEXT NOT NULL, path TEXT NOT NULL, status TEXT NOT NULL,
    summary TEXT NOT NULL, texts TEXT NOT NULL, createdAt TEXT NOT NULL)`;

/** Runs `work` in a transaction on this user's record of feedback and proposals. No other process is in one meanwhile. */
export function withFeedbackDb<T>({ state }: Roots, work: (db: SqliteDatabase) => T): T {
  const path = join(state, "feedback.db");
  createPrivately(path);
  const db = openSqlite(path);
  try {
    db.exec(`BEGIN IMMEDIATE; ${TABLES}`);
    const result = work(db);
    db.exec("COMMIT");
    return result;
  } finally {
    // Closing alone would keep the lock until the last statement is collected.
    if (db.isTransaction) db.exec("ROLLBACK");
    db.close();
  }
}
