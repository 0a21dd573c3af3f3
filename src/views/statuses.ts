/** Every status that a run can have, in the order in which a filter offers them. */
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

/**
 * The status of a run. A `waiting` run needs a time, a signal or a person. A `blocked` one needs something outside it
 * to change, and then a resume. An `interrupted` one has lost the process that was executing it.
 */
export type RunStatus = (typeof RUN_STATUSES)[number];
