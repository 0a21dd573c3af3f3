/** A top-level run that has ended and is old enough to be removed, with its descendants. */
export interface OldRun {
  id: string;
  workflow: string;
  status: "completed" | "failed" | "canceled";
  endedAt: string;
  /** The size of the run's logs and other files on this machine. */
  bytes: number;
  /** Why the run will not be removed. */
  spared?: string;
}

/**
 * Nothing is removed until `remove` is called. It skips runs that are in use by then, and returns the ids that it
 * removed.
 */
export interface OldRuns {
  runs: OldRun[];
  remove(): Promise<string[]>;
}
