import type { JsonObject } from "../base/json.ts";
import type { Command } from "../plan/plan.ts";
import type { Secrets } from "../plan/secrets.ts";
import type { Outcome, UnitControl, UnitRequest } from "../process/unit.ts";
import type { Approvals } from "./approvals.ts";
import type { OutsideChange, Timeline } from "./timeline.ts";

/** Says where a run works, and is stored with the run. A run without it has no checkpoints and takes no turn. */
export interface WorkspaceInput {
  /** The run's own source files. Edits to them are not outside changes, and they are never restored. */
  exempt: string[];
  /** Extra names of caches, which are not fingerprinted. */
  caches?: string[];
  /** The run takes no turn. */
  sharesFolder?: true;
  /** The run whose unit started this one, and whose turn it shares. */
  startedBy?: string;
  branch?: BranchInput;
  rerun?: RerunFiles;
}

export interface BranchInput {
  /** The default is built from the workflow's name and the run's id. */
  name?: string;
  startPoint?: string;
  /** The hash of the blob that holds the starting commits, for a run that may start on another machine. */
  startCommits?: string;
  setup?: Command;
  /** Replaces the run's params for `setup`, when `setup` belongs to the workflow that a task uses. */
  params?: JsonObject;
  copy?: string[];
  /** For a rerun, the earlier run whose checkout it continues in. */
  checkoutOf?: string;
}

/** What a rerun inherits from the earlier runs. `start`, `disk` and `target` are checkpoint ids. */
export interface RerunFiles {
  /** The latest earlier run that has checkpoints. */
  run: string;
  /** The folder as the original run found it. */
  start: string;
  /** The folder as it was when the rerun was planned. */
  disk: string;
  /** The folder as the reused steps leave it. */
  target: string;
  changes: OutsideChange[];
  aliases: Record<string, string>;
  /** The earlier run was blocked by a redacted value, so this run's output redacts only the current secrets. */
  followsRedaction?: true;
}

/** Two checkpoints to diff. `title` labels the diff of one item among several. */
export interface Comparison {
  from: string;
  to: string;
  title?: string;
}

export interface WorktreeSpec {
  /** The run that the unit belongs to, and the name of its first try. */
  runId: string;
  name: string;
  /** Identifies the worktree within the tree of runs, and stays the same in a rerun. */
  path: string;
  /** The checkpoint that `snapshot` returned when the step began. */
  origin: string | null;
  /** The unit's folder in the parent workspace. */
  folder: string;
  setup?: Command;
  copy?: string[];
  /** The request that `setup` runs with. */
  request: UnitRequest;
  /** Whether the workers of a queue run the unit. */
  isQueued?: boolean;
}

/** The extra operations of a workspace whose files travel, which means that they are also stored in the database. */
export interface Travel {
  /** Await this before storing the work's result, so that no machine finds a result without its files. */
  afterWork(): Promise<void>;
}

export interface WorktreeTravel extends Travel {
  /** The ignored files that are copied into the worktree. */
  readonly copy: string[] | undefined;
  /** Stores the worktree's files in the database, and returns their checkpoint. */
  send(): Promise<string>;
  /** Adopts the files that a worker left in its copy `name` as the work of `span`. A second call does nothing. */
  receive(name: string, span: string): Promise<void>;
  /** Sends the files of a worker's copy, then removes the copy. */
  handBack(): Promise<void>;
  /** Prepares work for landing, in case it was accepted on another machine. */
  recover(work: string, request: UnitRequest): Promise<void>;
}

/**
 * The folder that a unit works in: the user's own, a run's branch or a unit's worktree. Every operation is safe to
 * repeat after a crash. An operation rejects only on an abort or a machine fault.
 */
export interface Workspace {
  /** Undefined if the run keeps no checkpoints of its steps. */
  readonly timeline: Timeline | undefined;
  /** Undefined if the files cannot have outside changes. */
  readonly approvals?: Approvals;
  readonly travel?: Travel;
  /**
   * Takes the folder's turn and checks for outside changes, as needed. Returns the run to wait for, if there is one.
   */
  claim(control: UnitControl): Promise<string | undefined>;
  /** Writes any pending files to disk, so that this request can work in the folder. */
  enter(request: Pick<UnitRequest, "runId" | "name">, control: UnitControl): Promise<Outcome<unknown>>;
  /** Returns the checkpoint that the run has reached, or null if git does not track this folder. */
  snapshot(folder: string): Promise<string | null>;
  /** Returns the diffs as one text, with secrets redacted. */
  diff(comparisons: Comparison[]): Promise<string>;
  /** Whether the two snapshots hold the same files. */
  isSame(a: string, b: string): Promise<boolean>;
  worktree(spec: WorktreeSpec): Promise<Worktree>;
}

/** The workspace of a top-level run. */
export interface RunWorkspace extends Workspace {
  /** The workspace's counterpart of the folder in which the run was started. */
  readonly folder: string;
  /** Whether the run has the folder's turn now. */
  readonly isClaimed: boolean;
  /** Keeps the turn without a local process, because the work continues in the driver or on a queue. */
  handOut(): void;
  /** Brings the disk up to date as the run stops. A run on a branch commits what is left when it `completes`. */
  stop(how: { completes: boolean }): Promise<void>;
  /** Takes a checkpoint and ends the turn. With `isWorking`, units outlive this process and keep the turn instead. */
  release(how: { isWorking: boolean }): Promise<void>;
}

export interface LeaveOptions {
  /** Whether the unit succeeded and its gate accepted it. Nothing else may land. */
  accepted: boolean;
  /** A gate over the whole map has yet to check the work. */
  isUndecided?: boolean;
  /** The folder must stay, because a child run or the driver has its path. */
  stay: boolean;
}

/** The result of a landing. Work that did not land is kept, and `hint` gives the commands that deal with it. */
export type Landing =
  | { landed: true; isSkipped?: true; isEmpty?: true }
  | { landed: false; code: string; message: string; hint: string; tail?: string };

export interface Worktree extends Workspace {
  readonly travel?: WorktreeTravel;
  /** The worktree's counterpart of the unit's folder. */
  readonly folder: string;
  /** The checkpoint of the work that was last saved. */
  readonly work: string;
  /** Saves the unit's work, and removes the folder unless it holds anything else. Returns any notice for the user. */
  leave(request: UnitRequest, how: LeaveOptions): Promise<{ notice?: string }>;
  /** Brings accepted work into the parent workspace, once. `check` must first pass on the merged files. */
  land(request: UnitRequest, check: Command | undefined, control: UnitControl): Promise<Landing>;
  /** Records a landing that a rerun has reused, so that `pawl land` does not repeat it. */
  noteLanded(outcome: "landed" | "skipped"): void;
}

/** What is needed to open the workspace of a top-level run. */
export interface RunFiles {
  id: string;
  workflow: string;
  params: JsonObject;
  /** The folder that the run works in on this machine. */
  folder: string;
  secrets: Secrets;
  input: WorkspaceInput | undefined;
  /** Whether the run sends worktrees to a queue, or is itself one of those queued items. */
  queuesWorktrees?: boolean;
}
