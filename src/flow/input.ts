import type { Json, JsonObject } from "../base/json.ts";
import type { Budget, EnvSource, Plan } from "../plan/plan.ts";
import type { Assignment } from "../process/unit.ts";
import type { WorkspaceInput } from "../workspace/types.ts";
import type { UnitId } from "./names.ts";

/** The workflow name under which the interpreter is registered with the kernel. */
export const FLOW = "pawl:plan";

/** The stored input of a run of a plan. */
export interface FlowInput {
  /** The hash of the root's plan, which embeds the plans of all children. */
  plan: string;
  /** The `uses` steps that lead from the root's plan to this run's. */
  path: string[];
  /** The ids of the plan's steps, so that a run can be shown without its plan. */
  steps: string[];
  params: JsonObject;
  folder: string;
  /** Set for a run that executes one item of a map with a `queue`. That map is the run's only step. */
  item?: QueuedItem;
  /** Set for a top-level run that keeps checkpoints. */
  workspace?: WorkspaceInput;
  past?: PastInput;
  /** In a rerun, the engine for all work that is not reused. */
  engine?: Assignment;
  /** Set for a run that only cleans up after the canceled run `of`. The rest of the input is copied from that run. */
  teardown?: { of: string; error: { code: string; message: string } };
  /** Mock results, by step name. */
  mocks?: JsonObject;
  /** What the step that started a child passes on to all of its units. */
  inherited?: {
    env: Record<string, string>;
    envSources?: EnvSource[];
    inputs: JsonObject;
    feedback: string | null;
    error?: Json;
    remark?: string;
    /** For a group, the outputs that it reads from enclosing steps. `item` is the item of the map that repeats it. */
    outputs?: JsonObject;
    item?: { value: Json; index: number };
  };
}

/** Tells a rerun which earlier results it may reuse. */
export interface PastInput {
  /** The run whose results may be reused, along with those of the runs that it was itself a rerun of. */
  run: string;
  /** A step that must run again. */
  from?: string;
  /** Only the steps that `from` depends on may be reused, because files were changed outside the run. */
  isOnlyAbove?: true;
  /** The user accepted a change that the earlier runs never saw, so later reruns must not look further back. */
  startsLine?: true;
  /** The number of reruns that lead to this run. Pawl 0.1.0 did not store it. */
  generation?: number;
}

export interface QueuedItem {
  /** The hash of the stored input that all items of the map share. */
  shared: string;
  name: UnitId;
  value: Json;
  index: number;
  label: string;
  feedback?: string;
  /** The results of the items that it needs. */
  inputs?: JsonObject;
  worktree?: QueuedWorktree;
  /** The terms when the item was queued. Each resume of its run carries newer ones. */
  terms?: BudgetTerms;
}

/** The files that an item of a map with worktrees starts from. */
export interface QueuedWorktree {
  /** The name under which the item saves its work. */
  name: string;
  checkpoint: string;
  /** The unit's folder, relative to the run's. */
  folder: string;
  copy?: string[];
}

/** What a queued item must know about the budgets of its run tree. */
export interface BudgetTerms {
  raises: Raise[];
  /** This and the next two fields are copied from the tree that queued the item. Pawl 0.1.0 did not store them. */
  root?: string;
  openedAt?: number;
  hasRedacted?: boolean;
  /** The part of the item's own usage that `accounts` already includes. */
  counted?: Record<string, number>;
  /** The ancestors that have a budget, from the root down, with the usage of each. */
  accounts: { path: string[]; budget: Budget; used: Record<string, number> }[];
}

/** The payload of a resume, which raises the budget of the plan at `path`. */
export interface Raise extends Budget {
  path: string[];
  /** The engine for all later prompts and judges of the tree. */
  engine?: Assignment;
  /** Advice for the first steps that run after the resume. */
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
