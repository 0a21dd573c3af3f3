// What `open` and the methods of `Pawl` take and give.
import type { Duration } from "../base/duration.ts";
import type { Database, LimitOptions, Serializer, Workflow } from "../kernel/index.ts";

// biome-ignore lint/suspicious/noExplicitAny: a list holds workflows of every type of input
export type AnyWorkflow = Workflow<any, unknown, any>;

export interface OpenOptions {
  database: Database;
  /** Those that this process's workers may run. */
  workflows?: readonly AnyWorkflow[];
  /** Begins the name of each of Pawl's tables. Default `pawl_`. */
  tablePrefix?: string;
  /** Default `JSON`. Every process on the database must use the same. */
  serializer?: Serializer;
}

export interface StartOptions extends LimitOptions {
  /** A second start of the same workflow with the same key gives the first one's run. */
  idempotencyKey?: string;
  /** Default `default`. */
  queue?: string;
  /** Higher goes first. Default 0. */
  priority?: number;
  /** A time, or a duration from now. */
  availableAt?: Date | Duration;
  /** Past it the run fails, and its steps are aborted. */
  deadlineAt?: Date | Duration;
}

/** The options of `pawl.start`. */
export interface QueueOptions extends StartOptions {
  /**
   * A connection on which you have begun a transaction: a client of `pg`, or the SQLite handle that `open` was given. The
   * run is stored in that transaction, so it exists if and only if you commit.
   *
   * @example await pawl.start(welcome, user, { transaction: client }); await client.query("COMMIT");
   */
  transaction?: object;
}

export interface ScheduleOptions {
  cron: string;
  /** An IANA name. Default: this machine's. */
  timezone?: string;
  /** Default: the workflow's. */
  name?: string;
  queue?: string;
}

export interface ScheduleInfo extends Required<ScheduleOptions> {
  workflow: string;
  nextAt: Date | null;
  lastRun: string | null;
}

export interface Worker {
  /** Takes no more runs, lets the steps in flight finish, and hands its runs back. `abort` does not wait for them. */
  stop(options?: { abort?: boolean }): Promise<void>;
}
