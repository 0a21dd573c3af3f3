import { randomUUID } from "node:crypto";
import { Semaphore } from "../../../base/semaphore.ts";
import { NonRetryableError } from "../../state/errors.ts";
import { query, type Statement } from "../../state/operation.ts";
import { selectRuns } from "../../state/reads.ts";
import { Transaction, type Write } from "../../state/transaction.ts";
import {
  type ApplicationWork,
  applyAll,
  applyOne,
  type Committed,
  endedByApplicationError,
  SAVEPOINT,
} from "../driver.ts";
import { RunCache } from "../run-cache.ts";
import { BEGIN, Connection, ignore, PostgresError, perform } from "./connection.ts";
import { didCommit, type Receipt } from "./receipt.ts";
import { save } from "./save.ts";
import type { Server } from "./server.ts";

// A process that freezes or is cut off must not keep its locks.
const SET_IDLE_TIMEOUT = "SET LOCAL idle_in_transaction_session_timeout = '5s'";

// The lock timeout breaks a deadlock sooner than the server's own detection, which takes a second.
const BEGIN_BRIEF = `${BEGIN}; ${SET_IDLE_TIMEOUT}; SET LOCAL lock_timeout = '250ms'`;

const RECEIPT_LIFE_MS = 7 * 86_400_000;

/**
 * Commits optimistically: it reads without locks and saves with one statement, which does nothing if a run was written
 * meanwhile. Only then does it lock the runs and retry. So a step costs one round trip, and no writer of a contested
 * run starves.
 */
export class Writer {
  readonly id = randomUUID();
  readonly #server: Server;
  readonly #cache: RunCache;
  /** Limits the application's transactions, so that some of the pool is left for commits and lease renewals. */
  readonly #applicationPermits: Semaphore;
  #number = 0;

  constructor(server: Server, owner: string) {
    this.#server = server;
    this.#cache = new RunCache(owner);
    this.#applicationPermits = new Semaphore(Math.max(1, (server.pool.options?.max ?? 10) - 2));
  }

  /** Commits the writes. The caller must wait for one call to finish before it makes the next. */
  transact(writes: Write<unknown>[]): Promise<Committed> {
    const contested = new Set<string>();
    return this.#server.withReconnect(async () => {
      // The clock is checked first, because a commit dated an hour ahead would leave its run waiting for that hour.
      for (;;) {
        while (this.#server.clock.isInDoubt) await this.#server.checkClock();
        const committed = await this.#try(writes, contested);
        if (committed) return committed;
      }
    });
  }

  /** The application's work cannot be repeated, so this locks each run as it reads it. */
  async transactWith(work: ApplicationWork): Promise<Committed> {
    const connection = new Connection(this.#server);
    const run = (statement: Statement): Promise<unknown[]> => connection.run(statement);
    await this.#applicationPermits.acquire();
    try {
      await this.#server.withReconnect(() => connection.end().then(() => connection.begin(BEGIN)));
      await perform(query(SAVEPOINT.set), run);
      const write = await work(connection.client).catch(async (error) => {
        const failure = await perform(query(SAVEPOINT.undo), run).then(ignore, (each: PostgresError) => each);
        throw failure && hasLostSavepoint(failure) ? endedByApplicationError(error) : error;
      });
      await perform(query(SAVEPOINT.keep), run).catch(explainEnded);
      // The idle timeout is set only now, because the application's work may be slow.
      await perform(query(SET_IDLE_TIMEOUT), run);
      const tx = new Transaction(this.#server.clock.now());
      const committed = await perform(applyOne(tx, write), ({ sql, values }) =>
        run({ sql: `${sql} FOR UPDATE`, values }),
      );
      // The step's stored result shows whether the commit happened, so it needs no receipt.
      await perform(save(tx, committed.changes, { id: this.id }), run);
      await connection.commit();
      this.#cache.forget(committed.changes);
      return committed;
    } finally {
      await connection.end();
      this.#applicationPermits.release();
    }
  }

  /** Removes this writer's receipt, and those of processes that ended long ago without doing so. */
  async close(): Promise<void> {
    if (this.#number === 0) return;
    const forget = "DELETE FROM pawl_receipts WHERE writer = $1 OR at < $2";
    await this.#server.read(query(forget, this.id, this.#server.clock.now() - RECEIPT_LIFE_MS)).catch(ignore);
  }

  /** Tries to commit once. If another process wrote first, it adds the runs to `contested` and returns undefined. */
  async #try(writes: Write<unknown>[], contested: Set<string>): Promise<Committed | undefined> {
    const connection = new Connection(this.#server);
    const run = async (statement: Statement): Promise<unknown[]> => {
      if (!standsAlone(statement.sql)) await connection.begin(BEGIN_BRIEF);
      return connection.run(statement);
    };
    const { clock } = this.#server;
    this.#number += 2;
    const receipt: Receipt = { writer: this.id, number: this.#number };
    let made: Committed | undefined;
    try {
      if (contested.size > 0)
        await perform(selectRuns("WHERE id = ANY($1) ORDER BY id FOR UPDATE", [...contested]), run);
      const tx = new Transaction(clock.now(), this.#cache.runs);
      made = await perform(applyAll(tx, writes), run);
      if (made.changes.length === 0 && tx.blobs.size === 0 && !connection.client) return made;
      this.#cache.forget(made.changes);
      const observe = clock.startSample();
      const now = await perform(save(tx, made.changes, { id: this.id, receipt }), run);
      if (now !== undefined) {
        await connection.commit();
        observe(now);
        this.#cache.keep(made.changes);
        return made;
      }
    } catch (error) {
      await connection.end();
      if (made && error instanceof PostgresError && error.isOutage && (await this.#didCommit(receipt))) return made;
      if (!isRace(error, made, contested)) throw error;
    }
    await connection.end();
    for (const { run } of made?.changes ?? []) contested.add(run.id);
    return undefined;
  }

  /**
   * Whether the commit happened. If that cannot be found out, the writes must not be retried, so the error is made
   * final.
   */
  #didCommit(receipt: Receipt): Promise<boolean> {
    return this.#server.read(didCommit(receipt)).catch((error) => this.#server.explain(error));
  }
}

/** Whether the savepoint is gone, because its transaction has ended. */
function hasLostSavepoint({ state }: PostgresError): boolean {
  return state === "25P01" || state === "3B001";
}

function explainEnded(error: PostgresError): never {
  if (hasLostSavepoint(error)) throw endedByApplicationError();
  if (error.state !== "25P02") throw error;
  throw new NonRetryableError("A statement of the transaction failed, and its error was caught. Nothing was written", {
    code: "TRANSACTION_INVALID",
    hint: "PostgreSQL ends a transaction at its first error. Let the error through, or use ON CONFLICT or a SAVEPOINT.",
  });
}

/** Whether a statement needs no transaction around it. */
function standsAlone(sql: string): boolean {
  return /^(SELECT|WITH)/.test(sql) && !/FOR UPDATE( SKIP LOCKED)?$/.test(sql);
}

/**
 * Whether another process won a race. A constraint fails when it has just created a run with the same id, but once the
 * runs are locked that is a real error.
 */
function isRace(error: unknown, made: Committed | undefined, contested: Set<string>): boolean {
  if (!(error instanceof PostgresError)) return false;
  return error.isConflict || (error.isViolation && made?.changes.some(({ run }) => !contested.has(run.id)) === true);
}
