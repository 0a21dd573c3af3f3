import type { RunStatus } from "../../../app/index.ts";

/** What the list of runs can be filtered by, in the order that it offers them. */
export const STATUSES: RunStatus[] = [
  "running",
  "waiting",
  "blocked",
  "interrupted",
  "failed",
  "completed",
  "canceled",
  "pending",
];
