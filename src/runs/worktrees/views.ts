import type { ErrorView } from "../../views/types.ts";
import type { TurnOptions } from "../files/views.ts";
import type { OldRuns } from "../prune/views.ts";

/** A unit that had a worktree. */
export interface UnitView {
  run: string;
  /** The path from the run that was named: `implement[2]`, or `build/implement[2]` in a child. */
  unit: string;
  /** `unaccepted` work failed, was rejected or is still in progress. */
  status: "unaccepted" | "accepted" | "landed" | "skipped";
}

export interface WorkView extends Omit<UnitView, "status"> {
  /** `in_place` is for what steps changed in the run's own folder. Its `unit` is `.` for the whole run. */
  status: UnitView["status"] | "in_place";
  /** The git ref that holds the work. It is null while the unit runs, or if the unit changed nothing. */
  ref: string | null;
  /** The worktree's folder, or null once it has been removed. */
  worktree: string | null;
  diff: string;
}

export interface LandingView extends UnitView {
  /** The unit already had this status before the command. */
  already?: true;
  /** The files in which a forced landing left a conflict. */
  conflicts?: string[];
  /** The folder that holds those files. For a run on a branch, it is the run's checkout. */
  folder?: string;
  /** Why it did not land. */
  error?: ErrorView;
}

export interface KeptView extends UnitView {
  worktree: string;
  bytes: number;
}

export interface LeftBehind {
  /** The worktrees that a run has on disk. */
  kept: KeptView[];
  /** The units whose accepted work has yet to land. */
  unlanded: string[];
  /** The units whose accepted work the user gave up. */
  skipped?: string[];
  /** The unit whose landing was interrupted, so that the folder holds only part of its work. */
  halfLanded?: string;
}

export interface LandOptions extends Pick<TurnOptions, "onWait"> {
  /** Write conflicts with markers, and check nothing. */
  force?: boolean;
  /** Give up the work instead of landing it. */
  skip?: boolean;
  signal: AbortSignal;
}

/** What `gc` has found. Nothing is removed until `remove` is called. */
export interface Garbage extends OldRuns {
  /** `spared` says why a worktree will not be removed. */
  worktrees: (KeptView & { spared?: string })[];
  /** The completed runs whose refs will be removed, because they hold only snapshots and landed work. */
  refsOf: string[];
  /** The fetched bundle versions that nothing needs. All projects share them. */
  bundles: { name: string; root: string }[];
}
