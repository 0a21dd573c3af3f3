import type { Json } from "../../base/json.ts";
import { withPrefix } from "../errors.ts";
import { tearDownChild } from "../execute/teardown.ts";
import type { FlowInput } from "../input.ts";
import { Job } from "../job.ts";
import { readCanceled } from "../record/canceled.ts";
import { withFiles } from "../record/turn.ts";
import type { Scope } from "../scope.ts";
import { cleanUp } from "./cleanup.ts";
import { Routing } from "./route.ts";
import { runStep, skipStep } from "./step.ts";

/** Tears down the children of a canceled run, then runs its `if: always` steps. Returns the errors. */
export async function runTeardown(scope: Scope, { of, error }: NonNullable<FlowInput["teardown"]>): Promise<unknown[]> {
  const { plan, outputs, location } = scope;
  const { records } = scope.tree.services;
  const canceled = await withFiles(scope, () => readCanceled(records, of));
  // The run has been resumed since the cancel, so what it set up is in use again.
  if (!canceled) return [];
  for (const [id, seq] of canceled.outputs)
    outputs.set(id, await withFiles(scope, () => records.value(of, seq) as Promise<Json>));

  const errors: unknown[] = [];
  for (const [id, unit] of canceled.children)
    await tearDownChild(scope, { id, unit, location }, error).catch((cause) =>
      errors.push(withPrefix(`Step ${unit.step}`, cause)),
    );
  const routing = new Routing(plan);
  for (const step of plan.steps) {
    const job = new Job(scope, step, undefined, step.if && { ...error, tail: null });
    if (canceled.started.has(step.id)) scope.cleanups.set(step.id, () => cleanUp(job, outputs.get(step.id) ?? null));
    const end = step.if === "always" ? await runStep(job, routing) : skipStep(job);
    if (end.error) errors.push(end.error);
  }
  return errors;
}
