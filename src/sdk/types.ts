// These are the options and results of `open` and of the methods of `Pawl`.
import type { Duration } from "../base/duration.ts";
import type { Database, LimitOptions, Serializer, Workflow } from "../kernel/index.ts";

/** A workflow with any input and output. */
// biome-ignore lint/suspicious/noExplicitAny: a list holds workflows of every type of input
export type AnyWorkflow = Workflow<any, unknown, any>;

/** The options of `open`. */
export interface OpenOptions {
  /** The database that holds the runs: a SQLite path, a `postgres://` URL, or a handle or pool that is already open. */
  database: Database;
  /** The workflows that this process's workers may run. */
  workflows?: readonly AnyWorkflow[];
  /** The prefix of the name of each of Pawl's tables. The default is `pawl_`. */
  tablePrefix?: string;
  /**
   * Converts stored values to text and back. The default is `JSON`. Every process on the database must use the same
   * one.
   */
  serializer?: Serializer;
}

/** The options for starting a run, which `pawl.run` and `pawl.start` both take. */
export interface StartOptions extends LimitOptions {
  /** Starting the same workflow again with the same key returns the first run, and makes no new one. */
  idempotencyKey?: string;
  /** The queue to put the run on. The default is `default`. */
  queue?: string;
  /** Workers take runs with a higher priority first. The default is 0. */
  priority?: number;
  /** The run does not begin before this time. A duration counts from now. */
  availableAt?: Date | Duration;
  /** If the run has not ended by this time, it fails and its steps are aborted. A duration counts from now. */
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

/** The options of `pawl.schedule`. */
export interface ScheduleOptions {
  /** The cron expression that says when a run starts, such as `0 3 * * *`. */
  cron: string;
  /** The IANA time zone of the cron expression. The default is this machine's. */
  timezone?: string;
  /** The name that identifies the schedule. The default is the workflow's name. */
  name?: string;
  /** The queue to put each run on. The default is `default`. */
  queue?: string;
}

/** A stored schedule, as `pawl.schedules` returns it. */
export interface ScheduleInfo extends Required<ScheduleOptions> {
  /** The name of the workflow that the schedule starts. */
  workflow: string;
  /** When the schedule next fires, or null if it never will. */
  nextAt: Date | null;
  /** The id of the last run that the schedule started, or null if it has started none. */
  lastRun: string | null;
}

/** A running worker, as `pawl.worker` returns it. */
export interface Worker {
  /**
   * Stops taking runs, waits for the steps in flight, and releases the worker's runs to other workers. With `abort`,
   * those steps are aborted instead, and run again later.
   *
   * @example
   * process.once("SIGTERM", () => worker.stop());
   */
  stop(options?: { abort?: boolean }): Promise<void>;
}
