/** Tracks what a group of runs has in flight, so that the group parks or ends only when it is idle. */
export interface Activity {
  /** Marks the group as busy until `leave` is called. */
  enter(): void;
  leave(): void;
  /** Keeps the group busy until the work has settled. */
  busyWith<Result>(work: Promise<Result>): Promise<Result>;
  /**
   * Like `busyWith`, but for a store operation. If the store fails, the group aborts and the promise never settles, so
   * that the workflow cannot catch a failure that is not its own.
   */
  orFail<Result>(work: Promise<Result>): Promise<Result>;
  /** Aborts the group after a store failure. It can no longer record anything, so it must not start anything. */
  fail(error: unknown): void;
  /** Checks whether to park or end, once the workflows have reacted to every result delivered so far. */
  checkSoon(): void;
  /** Runs the action now. If the group is being parked, it first waits for that write to finish. */
  unlessParked(action: () => void): void;
}
