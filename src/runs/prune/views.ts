/** A top-level run that has ended and is old enough to be removed, with its descendants. */
export interface OldRun {
  id: string;
  workflow: string;
  status: "completed" | "failed" | "canceled";
  endedAt: string;
  /** Of its logs and other files on this machine. */
  bytes: number;
  /** Why it is not to be removed. */
  spared?: string;
}

/** Nothing is removed until `remove` is called. It gives the ids of the runs that went: one that is in use by then stays. */
export interface OldRuns {
  runs: OldRun[];
  remove(): Promise<string[]>;
}
