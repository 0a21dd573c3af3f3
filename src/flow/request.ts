import { asText } from "../base/json.ts";
import type { Unit } from "../plan/plan.ts";
import { envSourcesOf } from "../plan/secrets.ts";
import type { Outcome, UnitContext, UnitControl, UnitRequest } from "../units/types.ts";
import type { WorktreeRequest, Worktrees } from "../units/worktrees/types.ts";
import type { Job, Lane } from "./job.ts";
import { bindAll } from "./references.ts";
import { folderOf } from "./scope.ts";

export function environmentOf({ scope }: Job, unit: Unit, lane: Lane): Record<string, string> {
  const own = Object.entries(bindAll(unit.env, scope, lane.item?.value)).map(([name, value]) => [name, asText(value)]);
  const root = lane.worktree && { PAWL_ROOT: folderOf(scope) };
  return { ...scope.input.inherited?.env, ...Object.fromEntries(own), ...root };
}

/** A request for work in the run's own folder. */
export function requestFor(
  { scope, step }: Job,
  lane: Lane,
  own: { name: string; attempt: number; context: UnitContext; env: Record<string, string> },
): UnitRequest {
  return {
    ...own,
    runId: scope.run.id,
    stepId: step.id,
    cwd: folderOf(scope),
    item: lane.item && { value: lane.item.value, index: lane.item.index },
    envSources: "unit" in step ? envSourcesOf(step.unit, scope.input.inherited?.envSources) : undefined,
    secrets: scope.tree.secrets,
  };
}

export function worktreesOf({ scope }: Job): Worktrees {
  return scope.tree.services.units(scope.input.path, scope.run).worktrees;
}

export function worktreeRequest(job: Job, lane: Lane, attempt: number, context = job.context()): WorktreeRequest {
  const { name, origin, unit } = lane.worktree as NonNullable<Lane["worktree"]>;
  const env = environmentOf(job, unit, lane);
  return { ...requestFor(job, lane, { name, attempt, context, env }), origin, setup: unit.worktree?.setup };
}

/** The folder that a lane works in, made ready. */
export async function enter(job: Job, lane: Lane, attempt: number, control: UnitControl): Promise<Outcome<string>> {
  if (!lane.worktree) return { ok: true, value: folderOf(job.scope) };
  return worktreesOf(job).enter(worktreeRequest(job, lane, attempt), control);
}
