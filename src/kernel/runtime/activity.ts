/** Tracks what a group of runs has in flight, so that the group parks or ends only when it is idle. */
export interface Activity {
  /** Marks the group as busy until `leave` is called. */
  enter(): void;
  leave(): void;
  /** Keeps the group busy until the work has settled. */
  busyWith<Result>(work: Promise<Result>): Promise<Result>;
  /** As `busyWith`, for work on the store. A store that fails is not the workflow's failure, so the workflow cannot catch that. */
  orFail<Result>(work: Promise<Result>): Promise<Result>;
  /** Aborts the group after a failure of its store. It can record nothing, so it must start nothing. */
  fail(error: unknown): void;
  /** Looks whether to park or end, once the workflows have reacted to all that they were given. */
  checkSoon(): void;
  /** Does this now, or, if the group is being parked, once it is known whether that succeeded. */
  unlessParked(action: () => void): void;
}
