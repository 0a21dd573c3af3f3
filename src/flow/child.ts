import { fingerprint, type Json, type JsonObject } from "../base/json.ts";
import { resolveParams } from "../plan/params.ts";
import type { ChildUnit } from "../plan/plan.ts";
import { environmentOf, restOf, retryPolicy, unitKey } from "./dispatch.ts";
import { checkOutput, unitError } from "./errors.ts";
import { FLOW, type FlowInput } from "./input.ts";
import type { Job, Lane } from "./job.ts";
import { formatName } from "./names.ts";
import { bindAll } from "./references.ts";
import { Pace } from "./rest.ts";

/** Runs a child workflow as a run of its own, from the plan that is embedded in this one. */
export async function runChild(job: Job, unit: ChildUnit, lane: Lane): Promise<Json> {
  const { scope, reuse } = job;
  const name = formatName(lane.name);
  const input = childInput(job, unit, lane);
  const key = unitKey(job, unit, lane);
  const before = lane.mayCopy ? reuse?.past?.children.get(name) : undefined;
  if (reuse) {
    // A child always runs, and copies what it can. Whether that is everything is known beforehand.
    if (before?.past.sound.size) reuse.copied++;
    if (!before?.past.isWhole || before.hash !== fingerprint(key)) reuse.ran++;
  }
  const rest = restOf(job, lane);
  const body = (context: Parameters<typeof scope.interpret>[0]): Promise<Json> =>
    scope.interpret(context, {
      tree: scope.tree,
      plan: unit.plan,
      pace: new Pace(rest),
      parentLedger: scope.ledger,
      past: before?.past,
    });
  const options = {
    name,
    key,
    label: lane.item?.label,
    labels: { name: unit.plan.name, folder: input.folder },
    timeout: unit.timeoutMs,
    retryPolicy: retryPolicy(job, unit.retry),
    duringBackoff: rest,
  };
  const mocked = scope.tree.services.rehearsal?.child(scope.input.path, name, unit.output);
  if (mocked?.reason) throw unitError({ reason: mocked.reason, message: "The mock makes this unit fail" });
  const output = mocked
    ? mocked.value
    : await scope.pace.work(() => scope.steps.runWorkflow({ name: FLOW, body }, input, options));
  return checkOutput(`The output of ${unit.ref}`, unit.output, output);
}

function childInput(job: Job, unit: ChildUnit, lane: Lane): FlowInput {
  const { plan, path, params, folder } = job.scope.input;
  const given: JsonObject = unit.passParams ? params : bindAll(unit.with, job.scope, lane.item?.value);
  const { inputs, feedback, error } = job.context(lane.feedback);
  return {
    plan,
    path: [...path, job.step.id],
    steps: unit.plan.steps.map(({ id }) => id),
    params: resolveParams(unit.plan, given, "INPUT_BINDING_INVALID"),
    folder,
    inherited: { env: environmentOf(job, unit, lane), inputs, feedback, error },
  };
}
