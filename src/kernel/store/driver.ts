import type { Clock } from "../../base/clock.ts";
import { messageOf, PawlError } from "../../base/errors.ts";
import { NonRetryableError } from "../state/errors.ts";
import type { Operation } from "../state/operation.ts";
import { settlePermits } from "../state/permits.ts";
import type { Change, Transaction, Write } from "../state/transaction.ts";

export interface Committed {
  /** One for each write, in order. */
  results: PromiseSettledResult<unknown>[];
  changes: Change[];
  topics: Set<string>;
}

/** The host's own work in a transaction. It is given the connection, and gives the write to commit with it. */
export type HostWork = (connection: unknown) => Promise<Write<void>>;

/** All that a database must provide. Everything that decides what is written is in `state/`. */
export interface Driver {
  /** The database's time. */
  readonly clock: Clock;
  /** How often to look for what other processes have written. */
  readonly pollMs: number;
  /** Other machines may use it. */
  readonly isShared: boolean;
  read<Result>(operation: Operation<Result>): Promise<Result>;
  /**
   * Runs the writes in one transaction, as if no other process wrote the same runs meanwhile. A write that throws is
   * refused alone. An error from the database undoes them all, and rejects.
   */
  transact(writes: Write<unknown>[]): Promise<Committed>;
  /** Whatever the work or its write throws undoes both. */
  transactWith(work: HostWork): Promise<Committed>;
  /**
   * Applies a write that makes at most one run, inside the transaction that the host has open on this connection. Gives
   * the topics that this process will not otherwise be told of.
   */
  createWithin(connection: unknown, write: Write<void>): Promise<Iterable<string>>;
  /**
   * Tells of the topics that other processes commit, until it is closed. They are hints, and may be lost. One without a
   * topic may be about anything.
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

/** For a database that had to have Pawl's tables already. */
export function noTablesError(database: string, prefix: string): DatabaseError {
  return new DatabaseError(database, undefined, {
    why: `it is not a Pawl database, since it has no table ${prefix}migrations`,
    hint: "Name the database that the application gives to open(). Commands cannot read one that has its own tablePrefix.",
  });
}

/** Set before the host's work. If it is gone afterwards, the work has ended the transaction, even if it began another. */
export const MARK = { set: "SAVEPOINT host_work", keep: "RELEASE host_work", undo: "ROLLBACK TO host_work" };

export function endedByHost(cause?: unknown): NonRetryableError {
  const after = cause === undefined ? "" : `, and then threw: ${messageOf(cause)}`;
  return new NonRetryableError(`The step's work committed or rolled back Pawl's transaction${after}`, {
    code: "TRANSACTION_INVALID",
    hint: "See which of its writes were kept before you resume. Use a SAVEPOINT in place of BEGIN, COMMIT and ROLLBACK.",
  });
}

/** `wanted` says what kind of connection this database takes. */
export function noHostTransaction(wanted: string): NonRetryableError {
  return new NonRetryableError(`The transaction of a start must be ${wanted} on which a transaction is open`, {
    code: "TRANSACTION_INVALID",
    hint: "Run BEGIN on it first, and await the start before you commit or roll back. No run was started.",
  });
}

/** Runs each write in turn. An error from the database never reaches a generator, so all that is caught is a refusal. */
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
