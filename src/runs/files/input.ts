// Decides which folder or branch a new run works in.
import { PawlError } from "../../base/errors.ts";
import { asText, type JsonObject } from "../../base/json.ts";
import { bind, bindAll } from "../../flow/references.ts";
import type { LoadedPlan } from "../../library/workflows/index.ts";
import { resolveParams } from "../../plan/params.ts";
import type { Plan } from "../../plan/plan.ts";
import type { BranchInput, WorkspaceInput } from "../../workspace/types.ts";

export interface WorkspaceOptions {
  /** The run works on this branch, in a checkout of its own. */
  onBranch?: string;
  startPoint?: string;
  /** The run does not wait for other runs in its folder. */
  shareFolder?: boolean;
  /** The run whose unit is starting this one. */
  startedBy?: string;
}

function withParams(params: JsonObject): Parameters<typeof bind>[1] {
  return { input: { params, path: [] }, outputs: new Map() };
}

/** A task has no `workspace` key, so it takes that of the workflow that it uses. */
function usedByTask({ task, steps: [step] }: Plan, params: JsonObject): [Plan, JsonObject] | undefined {
  if (!task || step?.kind !== "unit" || step.unit.kind !== "child" || !step.unit.plan.workspace) return undefined;
  const { plan, passParams, with: bindings } = step.unit;
  return [plan, resolveParams(plan, passParams ? params : bindAll(bindings, withParams(params)))];
}

function branchOf(
  { workspace }: Plan,
  params: JsonObject,
  { onBranch, startPoint }: WorkspaceOptions,
): BranchInput | undefined {
  if (onBranch === undefined && typeof workspace !== "object") {
    if (startPoint === undefined) return undefined;
    throw new PawlError("USAGE", "--start-point is only for a run on a branch", { hint: "Add --on-branch <name>." });
  }
  const { branch, prefix = "", ...own } = typeof workspace === "object" ? workspace : {};
  const named = (): string | undefined => branch && prefix + asText(bind(branch, withParams(params)));
  return { ...own, name: onBranch ?? named(), startPoint: startPoint ?? own.startPoint };
}

/** Returns undefined for a workflow with `workspace: none`, unless the run is on a branch. */
export function workspaceInput(
  loaded: LoadedPlan,
  params: JsonObject,
  options: WorkspaceOptions,
): WorkspaceInput | undefined {
  const { exempt, caches } = loaded;
  const [plan, own] = usedByTask(loaded.plan, params) ?? [loaded.plan, params];
  const branch = branchOf(plan, own, options);
  if (branch?.setup && plan !== loaded.plan) branch.params = own;
  if (plan.workspace === "none" && !branch) return undefined;
  return { exempt, caches, branch, sharesFolder: options.shareFolder || undefined, startedBy: options.startedBy };
}
