import type { Json, JsonObject } from "../base/json.ts";
import type { Budget, EnvSource, Plan } from "../plan/plan.ts";
import type { Assignment } from "../process/unit.ts";
import type { WorkspaceInput } from "../workspace/types.ts";
import type { UnitId } from "./names.ts";

/** The name under which the kernel knows the interpreter. */
export const FLOW = "pawl:plan";

/** The stored input of a run of a plan. */
export interface FlowInput {
  /** The hash of the root's plan, in which every child's is embedded. */
  plan: string;
  /** The `uses` steps that lead from the root's plan to this run's. */
  path: string[];
  /** The ids of the plan's steps, so that a run can be shown without its plan. */
  steps: string[];
  params: JsonObject;
  folder: string;
  /** For a run that does one item of a map with a `queue`. Its one step is that map. */
  item?: QueuedItem;
  /** For a top-level run that keeps checkpoints. */
  workspace?: WorkspaceInput;
  past?: PastInput;
  /** For a rerun: the engine that does all the work that is not copied. */
  engine?: Assignment;
  /** For a run that does only what a cancel of this other run has left to do. The rest of its input is that run's. */
  teardown?: { of: string; error: { code: string; message: string } };
  /** Results that stand in for some of the work, by the names of its steps. */
  mocks?: JsonObject;
  /** What the step that started a child passes on to all of its units. */
  inherited?: {
    env: Record<string, string>;
    envSources?: EnvSource[];
    inputs: JsonObject;
    feedback: string | null;
    error?: Json;
    remark?: string;
    /** For a group: the outputs that it reads of the steps above it, and the item of the map that repeats it. */
    outputs?: JsonObject;
    item?: { value: Json; index: number };
  };
}

/** For a rerun. */
export interface PastInput {
  /** The run whose results may be reused, with those of the runs that it was itself a rerun of. */
  run: string;
  /** A step that must run again. */
  from?: string;
  /** Only the steps that `from` waits for may be reused, since it is where an outside change matters. */
  isOnlyAbove?: true;
  /** The user has vouched for something that the earlier runs did not know, so a later rerun looks no further back. */
  startsLine?: true;
  /** How many reruns lead here. Pawl 0.1.0 did not count. */
  generation?: number;
}

export interface QueuedItem {
  /** The hash of what it shares with the other items. */
  shared: string;
  name: UnitId;
  value: Json;
  index: number;
  label: string;
  feedback?: string;
  /** The results of the items that it needs. */
  inputs?: JsonObject;
  worktree?: QueuedWorktree;
  /** When it was handed out. Each resume of its run carries newer ones. */
  terms?: Terms;
}

/** The files that an item of a map with worktrees starts from. */
export interface QueuedWorktree {
  /** Under this name the item leaves its work. */
  name: string;
  checkpoint: string;
  /** The unit's folder, relative to the run's. */
  folder: string;
  copy?: string[];
}

/** What a queued item must know of the budgets of its tree. */
export interface Terms {
  raises: Raise[];
  /** As in the tree that handed it out. Version 0.1.0 stored none of them. */
  root?: string;
  openedAt?: number;
  hasRedacted?: boolean;
  /** The part of the item's own usage that `accounts` takes in. */
  counted?: Record<string, number>;
  /** Those above it that have a limit, from the root down, with what was used of each. */
  accounts: { path: string[]; budget: Budget; used: Record<string, number> }[];
}

/** What a resume carries: new limits for the plan at `path`. */
export interface Raise extends Budget {
  path: string[];
  /** From now on, all prompts and judges of the tree go to this engine. */
  engine?: Assignment;
  /** For the steps with which the run goes on. */
  hint?: string;
}

/** The plan that a step runs as its child, if it has one. */
export function childPlan({ steps }: Plan, id: string | undefined): Plan | undefined {
  const step = steps.find((each) => each.id === id);
  return step && "unit" in step && step.unit.kind === "child" ? step.unit.plan : undefined;
}

/** A run's own plan, which for a child is embedded in the root's. */
export function planAt(root: Plan, path: string[]): Plan {
  return path.reduce((above, step) => childPlan(above, step) as Plan, root);
}
