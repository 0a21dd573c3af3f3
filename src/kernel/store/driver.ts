import type { Clock } from "../../base/clock.ts";
import { messageOf, PawlError } from "../../base/errors.ts";
import { NonRetryableError } from "../state/errors.ts";
import type { Operation } from "../state/operation.ts";
import { settlePermits } from "../state/permits.ts";
import type { Change, Transaction, Write } from "../state/transaction.ts";

export interface Committed {
  /** The result of each write, in order. */
  results: PromiseSettledResult<unknown>[];
  changes: Change[];
  topics: Set<string>;
}

/** The application's own work in a transaction. It receives the connection, and returns the write to commit with it. */
export type ApplicationWork = (connection: unknown) => Promise<Write<void>>;

/** The interface that each database implements. The logic that decides what is written is in `state/`. */
export interface Driver {
  /** The database's time. */
  readonly clock: Clock;
  /** How often to look for what other processes have written. */
  readonly pollMs: number;
  /** Whether other machines may use the database. */
  readonly isShared: boolean;
  read<Result>(operation: Operation<Result>): Promise<Result>;
  /**
   * Runs the writes in one transaction, isolated from other processes' writes to the same runs. A write that throws
   * fails alone. A database error rolls back all of them, and rejects.
   */
  transact(writes: Write<unknown>[]): Promise<Committed>;
  /** Runs the application's work and its write in one transaction. If either throws, both are rolled back. */
  transactWith(work: ApplicationWork): Promise<Committed>;
  /**
   * Applies a write that creates at most one run, inside the transaction that the application has open on this
   * connection. Returns the topics that this process will not otherwise be notified of.
   */
  createWithin(connection: unknown, write: Write<void>): Promise<Iterable<string>>;
  /**
   * Reports the topics that other processes commit, until the driver is closed. These are hints and may be lost. A hint
   * without a topic means that anything may have changed.
   */
  listen?(hint: (topic?: string) => void): void;
  close(): Promise<void>;
}

export class DatabaseError extends PawlError {
  constructor(database: string, cause: unknown, { why, hint }: { why?: string; hint: string }) {
    // A refused connection to a name with several addresses has no message of its own.
    why ??= messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
    super("STORE_FAILED", `The database ${database} cannot be used: ${why}`, { hint, cause });
  }
}

/** Makes the error for a database that was opened with `mustExist` and lacks Pawl's tables. */
export function noTablesError(database: string, prefix: string): DatabaseError {
  return new DatabaseError(database, undefined, {
    why: `it is not a Pawl database, since it has no table ${prefix}migrations`,
    hint: "Name the database that the application gives to open(). Commands cannot read one that has its own tablePrefix.",
  });
}

/**
 * The savepoint that is set before the application's work. If it is gone afterwards, the work has ended the
 * transaction, even if it began another.
 */
export const SAVEPOINT = { set: "SAVEPOINT host_work", keep: "RELEASE host_work", undo: "ROLLBACK TO host_work" };

export function endedByApplicationError(cause?: unknown): NonRetryableError {
  const after = cause === undefined ? "" : `, and then threw: ${messageOf(cause)}`;
  return new NonRetryableError(`The step's work committed or rolled back Pawl's transaction${after}`, {
    code: "TRANSACTION_INVALID",
    hint: "See which of its writes were kept before you resume. Use a SAVEPOINT in place of BEGIN, COMMIT and ROLLBACK.",
  });
}

/**
 * Makes the error for a start whose `transaction` is unusable. `wanted` describes the connection that this database
 * takes.
 */
export function noTransactionError(wanted: string): NonRetryableError {
  return new NonRetryableError(`The transaction of a start must be ${wanted} on which a transaction is open`, {
    code: "TRANSACTION_INVALID",
    hint: "Run BEGIN on it first, and await the start before you commit or roll back. No run was started.",
  });
}

/** Runs each write in turn. Database errors never reach a generator, so only a write's own errors are caught here. */
export function* applyAll(tx: Transaction, writes: Write<unknown>[]): Operation<Committed> {
  const results: PromiseSettledResult<unknown>[] = [];
  for (const write of writes) {
    try {
      results.push({ status: "fulfilled", value: yield* write(tx) });
    } catch (reason) {
      results.push({ status: "rejected", reason });
    }
  }
  yield* settlePermits(tx);
  return { results, changes: tx.finish(), topics: tx.topics };
}

export function* applyOne(tx: Transaction, write: Write<void>): Operation<Committed> {
  yield* write(tx);
  return { results: [], changes: tx.finish(), topics: tx.topics };
}

export function withPrefix(sql: string, prefix: string): string {
  return sql.replaceAll(/\bpawl_/g, prefix);
}
