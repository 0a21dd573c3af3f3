/** The statuses of a run, in the order in which a filter lists them. */
export const RUN_STATUSES = [
  "running",
  "waiting",
  "blocked",
  "interrupted",
  "failed",
  "completed",
  "canceled",
  "pending",
] as const;

export type RunStatus = (typeof RUN_STATUSES)[number];
