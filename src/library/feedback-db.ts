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

/** Runs `work` in an exclusive transaction on the user's database of feedback and proposals. */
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
    // Roll back explicitly, because closing would keep the lock until the last statement is garbage-collected.
    if (db.isTransaction) db.exec("ROLLBACK");
    db.close();
  }
}
