import { fingerprint, type Json, type JsonObject } from "../base/json.ts";
import { toFailure, WorkflowError } from "../kernel/index.ts";
import { resolveParams } from "../plan/params.ts";
import type { ChildUnit } from "../plan/plan.ts";
import { envSourcesOf } from "../plan/secrets.ts";
import { restOf, retryPolicy, unitKey } from "./dispatch.ts";
import { checkOutput, NEEDS_RERUN, unitError } from "./errors.ts";
import { openWorktree } from "./folder.ts";
import { FLOW, type FlowInput } from "./input.ts";
import { type Job, type Lane, stoppingOf } from "./job.ts";
import { formatName } from "./names.ts";
import { bindAll } from "./references.ts";
import { environmentOf } from "./request.ts";
import { Pace } from "./rest.ts";
import { storedFolderOf } from "./scope.ts";

/** Runs a child workflow as a run of its own, from the plan that is embedded in this one. */
export async function runChild(job: Job, unit: ChildUnit, lane: Lane): Promise<Json> {
  const { scope, reuse } = job;
  const name = formatName(lane.name);
  const input = childInput(job, unit, lane, (await openWorktree(job, lane)) ?? storedFolderOf(scope));
  const key = unitKey(job, unit, lane);
  const before = lane.mayCopy ? reuse?.past?.children.get(name) : undefined;
  if (reuse) {
    // A child always runs, and copies what it can. Whether that is everything is known beforehand.
    if (before?.past.sound.size) reuse.copied++;
    if (!before?.past.isWhole || before.hash !== fingerprint(key)) reuse.ran++;
  }
  const rest = restOf(job, lane);
  const body = async (context: Parameters<typeof scope.interpret>[0]): Promise<Json> => {
    // Until the child was claimed just now, its last owner could still add to its usage.
    if (scope.ledger.isLimited && Object.keys(await context.run.usage()).length > 0)
      scope.ledger.catchUp(await scope.run.usage());
    return scope.interpret(context, {
      tree: scope.tree,
      plan: unit.plan,
      pace: new Pace(rest),
      parentLedger: scope.ledger,
      past: before?.past,
      debts: scope.debts?.below(lane.name),
      parentStopping: job.step.if ? undefined : stoppingOf(scope, lane),
    });
  };
  const options = {
    name,
    key,
    label: lane.item?.label,
    labels: { name: unit.plan.name, folder: input.folder },
    timeout: unit.timeoutMs,
    retryPolicy: retryPolicy(job, unit.retry),
    duringBackoff: rest,
    stopsRun: job.stopsRun,
  };
  const mocked = scope.tree.services.rehearsal?.child(scope.input.path, name, unit.output);
  if (mocked?.reason) throw unitError({ reason: mocked.reason, message: "The mock makes this unit fail" });
  const output = mocked
    ? mocked.value
    : await scope.pace.work(() => scope.steps.runWorkflow({ name: FLOW, body }, input, options));
  return checkOutput(`The output of ${unit.ref}`, unit.output, output);
}

function childInput(job: Job, unit: ChildUnit, lane: Lane, folder: string): FlowInput {
  const { plan, path, params, inherited } = job.scope.input;
  const given: JsonObject = unit.passParams ? params : bindAll(unit.with, job.scope, lane.item?.value);
  const { inputs, feedback, error } = job.context(lane.feedback);
  const envSources = envSourcesOf(unit, inherited?.envSources);
  return {
    plan,
    path: [...path, job.step.id],
    steps: unit.plan.steps.map(({ id }) => id),
    params: paramsFor(unit, given),
    folder,
    inherited: { env: environmentOf(job, unit, lane), envSources, inputs, feedback, error },
  };
}

function paramsFor({ plan }: ChildUnit, given: JsonObject): JsonObject {
  try {
    return resolveParams(plan, given, "INPUT_BINDING_INVALID");
  } catch (error) {
    const { message, code } = toFailure(error);
    throw new WorkflowError(message, { code, hint: NEEDS_RERUN });
  }
}
