import type { JsonObject } from "../base/json.ts";
import type { Command } from "../plan/plan.ts";
import type { Secrets } from "../plan/secrets.ts";
import type { Outcome, UnitControl, UnitRequest } from "../process/unit.ts";
import type { Approvals } from "./approvals.ts";
import type { OutsideChange, Timeline } from "./timeline.ts";

/** Where a run works, as it is stored with the run. A run without one has no checkpoints and takes no turn. */
export interface WorkspaceInput {
  /** The run's own sources, which are no outside change and are never put back. */
  exempt: string[];
  /** More names of caches, which are not fingerprinted. */
  caches?: string[];
  /** The run takes no turn. */
  sharesFolder?: true;
  /** The run whose unit started this one, and whose turn it shares. */
  startedBy?: string;
  branch?: BranchInput;
  rerun?: RerunFiles;
}

export interface BranchInput {
  /** By default it is made from the workflow and the run. */
  name?: string;
  startPoint?: string;
  /** For a run that may start on another machine: the hash of the blob with the commits that it starts from. */
  startCommits?: string;
  setup?: Command;
  /** What `setup` is given in place of the run's params, when it belongs to the workflow that a task uses. */
  params?: JsonObject;
  copy?: string[];
  /** For a rerun: the earlier run whose checkout it goes on in. */
  checkoutOf?: string;
}

/** What a rerun takes over from its line. All but `run` and `aliases` name checkpoints. */
export interface RerunFiles {
  /** The latest run of the line that has checkpoints. */
  run: string;
  /** Where the line's first run started. */
  start: string;
  /** The folder as the rerun was planned on it. */
  disk: string;
  /** Where the reused steps leave it. */
  target: string;
  changes: OutsideChange[];
  aliases: Record<string, string>;
  /** The earlier run was blocked by a redacted value, so this one's output hides only what is a secret today. */
  followsRedaction?: true;
}

/** The changes between two checkpoints. `title` tells one item's from another's. */
export interface Comparison {
  from: string;
  to: string;
  title?: string;
}

export interface WorktreeSpec {
  /** The run that the unit belongs to, and the name of its first try. */
  runId: string;
  name: string;
  /** Names it among all the worktrees of the tree of runs, and is the same in a rerun. */
  path: string;
  /** What `snapshot` gave as the step began. */
  origin: string | null;
  /** The unit's folder in the parent workspace. */
  folder: string;
  setup?: Command;
  copy?: string[];
  /** What `setup` is run with. */
  request: UnitRequest;
  /** Its unit is done by the workers of a queue. */
  isQueued?: boolean;
}

/** What a workspace can do whose files are kept in the database too. */
export interface Travel {
  /** To be awaited before the work's result is stored, so that no machine finds a result without its files. */
  afterWork(): Promise<void>;
}

export interface WorktreeTravel extends Travel {
  /** The ignored files that it is given. */
  readonly copy: string[] | undefined;
  /** Puts its files in the database, and gives their checkpoint. */
  send(): Promise<string>;
  /** Takes over the files that a worker has left in its copy of this name, as the work of this span. It does so once. */
  receive(name: string, span: string): Promise<void>;
  /** For such a copy: sends its files, and removes it. */
  handBack(): Promise<void>;
  /** Makes work ready to land that another machine may have accepted. */
  recover(work: string, request: UnitRequest): Promise<void>;
}

/**
 * The folder that a unit works in: the user's own, a run's branch or a unit's worktree. Each operation may be called
 * again after a crash, with the same result. Only an abort or a fault of the machine rejects.
 */
export interface Workspace {
  /** Undefined where the run keeps no checkpoints of its steps. */
  readonly timeline: Timeline | undefined;
  /** Undefined where no file can have an outside change. */
  readonly approvals?: Approvals;
  readonly travel?: Travel;
  /** Takes the folder's turn and looks for outside changes, if either is due. Gives the run to wait for, if there is one. */
  claim(control: UnitControl): Promise<string | undefined>;
  /** Puts the files that the run has come to on the disk, for this request to work in. */
  enter(request: Pick<UnitRequest, "runId" | "name">, control: UnitControl): Promise<Outcome<unknown>>;
  /** The checkpoint of the files that the run has come to. Null where git does not track this folder. */
  snapshot(folder: string): Promise<string | null>;
  /** Redacted. */
  diff(comparisons: Comparison[]): Promise<string>;
  /** Whether the two snapshots hold the same files. */
  isSame(a: string, b: string): Promise<boolean>;
  worktree(spec: WorktreeSpec): Promise<Worktree>;
}

/** The workspace of a top-level run. */
export interface RunWorkspace extends Workspace {
  /** What stands in it for the folder in which the run was started. */
  readonly folder: string;
  /** Whether the run has the folder's turn now. */
  readonly isClaimed: boolean;
  /** Work goes on where no process of this machine shows it, so the turn is kept without one. */
  handOut(): void;
  /** Brings the disk up to date as the run stops. A run on a branch commits what is left when it `completes`. */
  stop(how: { completes: boolean }): Promise<void>;
  /** Takes a checkpoint and gives the turn up. With `isWorking`, units go on without this process, and keep it. */
  release(how: { isWorking: boolean }): Promise<void>;
}

export interface Leaving {
  /** Whether the unit succeeded and its gate accepted it. Nothing else may land. */
  accepted: boolean;
  /** A gate over the whole map has yet to look at the work. */
  isUndecided?: boolean;
  /** The folder must stay, because a child run or the driver has its path. */
  stay: boolean;
}

/** Work that did not land is kept, and `hint` gives the commands that finish it. */
export type Landing =
  | { landed: true; isSkipped?: true; isEmpty?: true }
  | { landed: false; code: string; message: string; hint: string; tail?: string };

export interface Worktree extends Workspace {
  readonly travel?: WorktreeTravel;
  /** What stands in it for the unit's folder. */
  readonly folder: string;
  /** The checkpoint of its work as it was last left. */
  readonly work: string;
  /** Keeps what the unit left, and removes the folder if nothing else is in it. Gives what the user should know. */
  leave(request: UnitRequest, how: Leaving): Promise<{ notice?: string }>;
  /** Brings accepted work into the parent workspace, once. `check` must first pass on the merged files. */
  land(request: UnitRequest, check: Command | undefined, control: UnitControl): Promise<Landing>;
  /** For a landing that a rerun has reused, so that `pawl land` does not make it again. */
  noteLanded(outcome: "landed" | "skipped"): void;
}

/** What is needed to open the workspace of a top-level run. */
export interface RunFiles {
  id: string;
  workflow: string;
  params: JsonObject;
  /** Where it works on this machine. */
  folder: string;
  secrets: Secrets;
  input: WorkspaceInput | undefined;
  /** It hands worktrees to a queue, or is one of those items. */
  queuesWorktrees?: boolean;
}
