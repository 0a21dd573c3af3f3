import type { Command } from "../../plan/plan.ts";
import type { Secrets } from "../../plan/secrets.ts";
import type { Outcome, UnitControl, UnitRequest } from "../types.ts";

/** `name` is that of the unit's first try, and `cwd` is the run's own folder. */
export interface WorktreeRequest extends UnitRequest {
  /** What `cut` gave. */
  origin: string;
  setup?: Command;
}

export interface Leaving {
  /** Whether the unit succeeded and its gate accepted it. Nothing else may land. */
  accepted: boolean;
  /** The folder must stay, because a resume will use it without entering it first. */
  stay: boolean;
  /** Variables that may be written nowhere. `pawl land` takes them from its own environment. */
  unstored?: string[];
}

/** Work that did not land is kept, and `hint` gives the commands that finish it. */
export type Landing =
  { landed: true; isSkipped?: true } | { landed: false; code: string; message: string; hint: string; tail?: string };

/** Each may be called again after a crash, with the same result. Only an abort or a fault of the machine rejects. */
export interface Worktrees {
  /** Notes the run's folder as it stands. What it gives also serves as the `base` of a diff in any of its worktrees. */
  cut(runId: string, cwd: string, secrets: Secrets): Promise<string>;
  /** Gives the folder to work in. A worktree that is not there is made, from its kept work if any, and set up. */
  enter(request: WorktreeRequest, control: UnitControl): Promise<Outcome<string>>;
  /** Commits what the unit left, and removes the worktree if git holds all of it. Gives what the user should know. */
  leave(request: WorktreeRequest, how: Leaving): Promise<{ notice?: string }>;
  /** Brings accepted work into the run's folder, once. `check` must first pass on the merged tree. */
  land(request: WorktreeRequest, check: Command | undefined, control: UnitControl): Promise<Landing>;
}
