import type { Json, JsonObject } from "../base/json.ts";
import type { Budget, EnvSource, Plan } from "../plan/plan.ts";
import type { UnitName } from "./names.ts";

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
  /** For a rerun: the run whose results may be copied, and a step to force. */
  past?: { run: string; from?: string; seen?: Seen };
  /** What the step that started a child passes on to all of its units. */
  inherited?: {
    env: Record<string, string>;
    envSources?: EnvSource[];
    inputs: JsonObject;
    feedback: string | null;
    error?: Json;
  };
}

/**
 * For each run of an earlier tree that had not completed, its last event when the rerun began. That tree may go on, and
 * a replay that copied more than the first execution did would diverge.
 */
export type Seen = Record<string, number>;

export interface QueuedItem {
  /** The hash of what it shares with the other items. */
  shared: string;
  name: UnitName;
  value: Json;
  index: number;
  label: string;
  feedback?: string;
  /** When it was handed out. Each resume of its run carries newer ones. */
  terms?: Terms;
}

/** What a queued item must know of the budgets of its tree. */
export interface Terms {
  raises: Raise[];
  /** Those above it that have a limit, from the root down, with what was used of each. */
  accounts: { path: string[]; budget: Budget; used: Record<string, number> }[];
}

/** What a resume carries: new limits for the plan at `path`. */
export interface Raise extends Budget {
  path: string[];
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
