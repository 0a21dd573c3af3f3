// The one place that decides the status of a run, a step and an item.
import type { KernelReader, Run } from "../../kernel/index.ts";
import { type ItemState, type Items, stateOfItem } from "../model/items.ts";
import { type Attempt, isExecution, type StepState } from "../model/state.ts";
import type { RunStatus, StepStatus } from "../types.ts";

type Part = { status: StepStatus };

/** Returns the status according to the run's row. Only its steps can tell whether it is `running` or `waiting`. */
export function rowStatus(kernel: KernelReader, run: Run): RunStatus {
  return run.status === "running" && !kernel.isHeld(run) ? "interrupted" : run.status;
}

/** `hasQueuedItems` means that workers have some of the run's items, so it may be working even though it has parked. */
export function runStatus(row: RunStatus, steps: Part[], hasQueuedItems: boolean): RunStatus {
  if (row !== "running" && !(row === "waiting" && hasQueuedItems)) return row;
  return onlyWaits(steps) ? "waiting" : "running";
}

/** Returns the statuses that the row of a run with this status can have. */
export function rowStatusesOf(status: RunStatus): Run["status"][] {
  if (status === "running" || status === "waiting") return ["running", "waiting"];
  return [status === "interrupted" ? "running" : status];
}

/** What a step has in progress. */
export interface Activity {
  open: Attempt[];
  /** The runs of its children and queued items that it is waiting for. */
  awaited: Part[];
  /** Whether a person or a driver has yet to answer it. */
  isAsking: boolean;
}

export function stepStatus({ status }: StepState, row: RunStatus, { open, awaited, isAsking }: Activity): StepStatus {
  if (status !== "running") return status;
  // A run in code can complete without one of its steps, such as the loser of a race.
  if (row === "completed") return "canceled";
  if (row !== "running" && row !== "waiting") return row;
  if (open.some(isExecution) || awaited.some((each) => each.status === "running")) return "running";
  const waits =
    isAsking ||
    open.some(({ kind, wait }) => wait && kind !== "person" && kind !== "driver") ||
    awaited.some((each) => each.status !== "completed" && each.status !== "failed" && each.status !== "blocked");
  return waits ? "waiting" : row;
}

/** `delegate` is the status of the run that executes the item, if there is one. */
export function itemStatus(items: Items, index: number, step: StepStatus, delegate: RunStatus | undefined): ItemState {
  const state = stateOfItem(items, index);
  if (state === "completed" || state === "failed" || state === "pending") return state;
  if (delegate === "pending" || delegate === "waiting" || delegate === "interrupted") return delegate;
  if (step === "running" || step === "waiting" || delegate === "running") return state;
  if (state === "running") return "interrupted";
  return step === "interrupted" ? state : "pending";
}

export function isInProgress({ status }: Part): boolean {
  return status === "running" || status === "waiting" || status === "interrupted";
}

function onlyWaits(parts: Part[]): boolean {
  return parts.some(({ status }) => status === "waiting") && !parts.some(({ status }) => status === "running");
}
