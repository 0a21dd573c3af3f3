import { asText } from "../../base/json.ts";
import type { Unit } from "../../plan/plan.ts";
import { envSourcesOf } from "../../plan/secrets.ts";
import type { UnitContext, UnitRequest } from "../../process/unit.ts";
import { itemOf, type Job, type Lane } from "../job.ts";
import { withOwnPaths } from "../record/artifacts.ts";
import { bindAll } from "../references.ts";

/** The variables that the workflow gives a unit, whichever folder it runs in. */
export function variablesOf({ scope }: Job, unit: Unit, { item }: Lane): Record<string, string> {
  const own = Object.entries(bindAll(unit.env, scope, item?.value)).map(([name, value]) => [name, asText(value)]);
  return { ...scope.input.inherited?.env, ...Object.fromEntries(own) };
}

export function environmentOf(job: Job, unit: Unit, lane: Lane): Record<string, string> {
  const { worktreeBase } = lane.location;
  return worktreeBase
    ? { ...variablesOf(job, unit, lane), PAWL_ROOT: worktreeBase.root }
    : variablesOf(job, unit, lane);
}

export function requestFor(
  { scope, step }: Job,
  lane: Lane,
  own: { name: string; attempt: number; context: UnitContext; env: Record<string, string> },
): UnitRequest {
  return {
    ...own,
    context: withOwnPaths(scope, own.context),
    hasOwnInputs: lane.inputs !== undefined,
    env: withOwnPaths(scope, own.env),
    artifacts: scope.tree.artifacts?.folder,
    runId: scope.run.id,
    stepId: step.id,
    cwd: lane.location.folder,
    startedIn: scope.tree.folders.here,
    item: withOwnPaths(scope, itemOf(scope, lane)),
    envSources: "unit" in step ? envSourcesOf(step.unit, scope.input.inherited?.envSources) : undefined,
    secrets: scope.tree.secrets,
  };
}
