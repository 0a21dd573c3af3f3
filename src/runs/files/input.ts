// Where a new run is to work.
import { PawlError } from "../../base/errors.ts";
import { asText, type JsonObject } from "../../base/json.ts";
import { read } from "../../flow/references.ts";
import type { LoadedPlan } from "../../library/workflows/index.ts";
import type { Plan } from "../../plan/plan.ts";
import type { BranchInput, WorkspaceInput } from "../../workspace/types.ts";

export interface WorkspaceOptions {
  /** The run works on this branch, in a checkout of its own. */
  onBranch?: string;
  startPoint?: string;
  /** The run works beside any other in its folder. */
  shareFolder?: boolean;
  /** The run whose unit is starting this one. */
  startedBy?: string;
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
  const { branch, ...own } = typeof workspace === "object" ? workspace : {};
  const named = (): string | undefined =>
    branch &&
    asText("from" in branch ? read(branch.from, { input: { params, path: [] }, outputs: new Map() }) : branch.value);
  return { ...own, name: onBranch ?? named(), startPoint: startPoint ?? own.startPoint };
}

/** Nothing for a workflow whose author has said that its files do not matter. */
export function workspaceInput(
  loaded: LoadedPlan,
  params: JsonObject,
  options: WorkspaceOptions,
): WorkspaceInput | undefined {
  const { plan, exempt, caches } = loaded;
  const branch = branchOf(plan, params, options);
  if (plan.workspace === "none" && !branch) return undefined;
  return { exempt, caches, branch, sharesFolder: options.shareFolder || undefined, startedBy: options.startedBy };
}
