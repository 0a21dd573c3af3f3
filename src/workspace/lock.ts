import { setTimeout as sleep } from "node:timers/promises";
import { Semaphore } from "../base/semaphore.ts";
import { isBusy, openSqlite, type SqliteDatabase } from "../base/sqlite.ts";

const POLL_MS = 15;

/** Queues this process's waiters for each file, so that only the first polls and they get the lock in order. */
const queues = new Map<string, Semaphore>();

function tryLock(database: SqliteDatabase): boolean {
  try {
    database.exec("BEGIN IMMEDIATE");
    return true;
  } catch (error) {
    if (isBusy(error)) return false;
    throw error;
  }
}

/**
 * Runs `work` while holding an exclusive lock on a file. Node has no file locks, so this uses SQLite's. The operating
 * system releases those when a process dies, so a lock is never stale.
 */
export async function withLock<T>(file: string, work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  const queue = queues.get(file) ?? new Semaphore(1);
  queues.set(file, queue);
  await queue.acquire();
  let database: SqliteDatabase | undefined;
  try {
    database = openSqlite(file);
    database.exec("PRAGMA busy_timeout = 0");
    for (signal?.throwIfAborted(); !tryLock(database); signal?.throwIfAborted()) await sleep(POLL_MS);
    return await work();
  } finally {
    database?.close();
    queue.release();
  }
}
