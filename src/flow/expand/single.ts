import type { Json } from "../../base/json.ts";
import type { Unit, UnitStep } from "../../plan/plan.ts";
import { subjectOf } from "../check/checks.ts";
import { GateTries } from "../check/gate.ts";
import { isUnitFailure } from "../errors.ts";
import { runUnit } from "../execute/unit.ts";
import type { Job, Lane } from "../job.ts";
import { Isolation } from "./isolation.ts";

/** Whether `on_error: continue` tolerates this failure. If so, the failure is added to `job.tolerated`. */
export function tolerates(job: Job, unit: Unit, error: unknown): boolean {
  const tolerated = unit.onError === "continue" && isUnitFailure(error);
  if (tolerated) job.tolerated.push(error);
  return tolerated;
}

export async function runSingle(job: Job, step: UnitStep, lane: Lane): Promise<Json> {
  if (!step.unit.worktree) return runGated(job, step, lane);
  const isolation = await Isolation.begin(job, lane, step);
  const earlier = job.tolerated.length;
  const succeeded = (): boolean => job.tolerated.length === earlier;
  const result = await isolation.within(lane, (inside) => runGated(job, step, inside), succeeded);
  if (succeeded()) await isolation.finish(lane, result);
  return result;
}

/** Runs one unit and its gate. A tolerated failure gives null, which the gate still has to accept. */
async function runGated(job: Job, { unit, gate }: UnitStep, lane: Lane): Promise<Json> {
  const nullIfTolerated = (error: unknown): null => {
    if (tolerates(job, unit, error)) return null;
    throw error;
  };
  if (!gate) return runUnit(job, unit, lane).catch(nullIfTolerated);

  const subject = await subjectOf(job, lane, { unit, gate });
  const tries = new GateTries(job, lane, subject);
  for (const earlier = job.tolerated.length; ; job.tolerated.length = earlier) {
    let result: Json;
    try {
      result = await runUnit(job, unit, tries.lane);
    } catch (error) {
      if (tries.retriesAfter(error)) continue;
      result = nullIfTolerated(error);
    }
    if (!(await tries.accepts(result))) continue;
    if (job.tolerated.length === earlier) tries.recordAccepted(result);
    return result;
  }
}
