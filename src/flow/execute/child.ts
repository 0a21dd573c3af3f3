import { resolve } from "node:path";
import type { Json, JsonObject } from "../../base/json.ts";
import { type AdmissionRequest, type Attempt, type Failure, toFailure, WorkflowError } from "../../kernel/index.ts";
import { outerReferencesOf, stepsReadBy } from "../../plan/order.ts";
import { resolveParams } from "../../plan/params.ts";
import type { ChildUnit } from "../../plan/plan.ts";
import { envSourcesOf } from "../../plan/secrets.ts";
import { hasTeardown } from "../../plan/teardown.ts";
import { checkOutput, combineErrors, machineFault, NEEDS_RERUN, unitError, withPrefix } from "../errors.ts";
import { FLOW, type FlowInput } from "../input.ts";
import { itemOf, type Job, type Lane, stoppingOf } from "../job.ts";
import { IdleTracker } from "../limits/permits.ts";
import { formatName } from "../names.ts";
import { childOf } from "../record/canceled.ts";
import { internalStep } from "../record/internal-step.ts";
import { stepOptions } from "../record/record.ts";
import type { Rerun } from "../record/reuse.ts";
import { withFiles } from "../record/turn.ts";
import { bindAll } from "../references.ts";
import { storedFolderOf } from "../scope.ts";
import { releaseWhileOf, retryPolicy, unitKey } from "./dispatch.ts";
import { environmentOf } from "./request.ts";
import { tearDownChild } from "./teardown.ts";

type Inherited = NonNullable<FlowInput["inherited"]>;

/** Runs a child workflow as a run of its own, from the plan that is embedded in this one. */
export async function runChild(job: Job, unit: ChildUnit, lane: Lane): Promise<Json> {
  const { scope } = job;
  const { workspace, folder, shared } = lane.location;
  const name = formatName(lane.id);
  const input = childInput(job, unit, lane, storedFolderOf(scope.tree, folder));
  const rerun = rerunOf(job, lane);
  // Entering the worktree here makes a failed `setup` this unit's failure. A child that may be reused may need no
  // folder.
  if (lane.location.worktreeBase && !rerun?.lineage.length)
    await internalStep(job, lane, { role: "enter" }, (attempt) => enterFor(job, lane, attempt));
  const releaseWhile = releaseWhileOf(job, lane);
  const body = async (context: Parameters<typeof scope.interpret>[0]): Promise<Json> => {
    // The child's previous owner could add to its usage until the child was claimed just now.
    if (scope.ledger.isLimited && Object.keys(await context.run.usage()).length > 0)
      scope.ledger.catchUp(await scope.run.usage());
    // A step that was restarted after its cleanup may have a new output, so the stored input may be stale.
    return scope.interpret(scope.tree.hasCleanup ? { ...context, input } : context, {
      tree: scope.tree,
      plan: unit.plan,
      idleTracker: new IdleTracker(releaseWhile),
      parentLedger: scope.ledger,
      location: { workspace, folder: resolve(folder, unit.plan.workingDirectory ?? "."), shared },
      unitPath: `${scope.unitPath}${name}/`,
      stepsAbove: [...scope.stepsAbove, scope.unitPath + job.step.id],
      rerun,
      hint: job.hint,
      exchangesAbove: unit.plan.group && scope.exchanges,
      parentStopping: job.step.if ? undefined : stoppingOf(scope, lane),
    });
  };
  const isTornDown = hasTeardown(unit.plan) && !scope.tree.services.dryRun;
  const options = {
    ...stepOptions(lane, lane.id),
    key: scope.tree.hasCleanup ? undefined : unitKey(job, unit, lane),
    labels: { name: unit.plan.name, folder: input.folder },
    timeout: unit.timeoutMs,
    retryPolicy: retryPolicy(job, unit.retry),
    duringBackoff: releaseWhile,
    stopsRun: job.stopsRun,
    admit: isTornDown ? (request: AdmissionRequest) => beforeAttempt(job, lane, request) : undefined,
  };
  const mocked = scope.tree.services.dryRun?.child(scope.input.path, name, unit.output);
  if (mocked?.reason) throw unitError({ reason: mocked.reason, message: "The mock makes this unit fail" });
  const output = mocked
    ? mocked.value
    : await scope.idleTracker
        .work(() => scope.steps.runWorkflow({ name: FLOW, body }, input, options))
        .catch((error) => (isTornDown ? afterFailure(job, lane, error) : Promise.reject(error)));
  return checkOutput(`The output of ${unit.ref}`, unit.output, output);
}

/** Tears down a child that timed out or was canceled, and so has not run its `if: always` steps or its cleanups. */
async function tearDown(
  { scope }: Job,
  lane: Lane,
  { code = "CANCELED", message }: Pick<Failure, "code" | "message">,
): Promise<void> {
  const id = await withFiles(scope, () => childOf(scope.tree.services.records, scope.run.id, formatName(lane.id)));
  if (id !== undefined) await tearDownChild(scope, { id, unit: lane.id, location: lane.location }, { code, message });
}

async function afterFailure(job: Job, lane: Lane, error: unknown): Promise<never> {
  const failure = toFailure(error);
  if (failure.code !== "TIMEOUT" && failure.code !== "CANCELED") throw error;
  await tearDown(job, lane, failure).catch((cause) => {
    throw combineErrors([error, withPrefix("Its teardown", cause)], "step");
  });
  throw error;
}

/**
 * Tears the child down before a retry resumes it and restarts its steps with `cleanup`. A failed teardown does not stop
 * the retry.
 */
async function beforeAttempt(job: Job, lane: Lane, { attempt, isUnderWay }: AdmissionRequest): Promise<() => void> {
  if (attempt > 1 && !isUnderWay) {
    const cause = { code: "TIMEOUT", message: "The run timed out, and is about to be resumed" };
    await tearDown(job, lane, cause).catch((error) => job.notice(`Its teardown failed: ${toFailure(error).message}`));
  }
  return () => {};
}

/**
 * A child always runs, and reuses what it can. A replay may skip the child, so notes record the generations that it
 * used.
 */
function rerunOf(job: Job, { id, location }: Lane): Rerun | undefined {
  const { reuse, scope } = job;
  if (!reuse || !scope.rerun) return undefined;
  const noteOf = (generation: number): string => `reached ${formatName(id)} ${generation}`;
  // This comes before the child's own work is counted, so that a replay may reuse what the first execution could.
  const rerun = reuse.forChild(id, location.shared?.span.reusedFrom, (generation) => {
    job.emitOnce(noteOf(generation), { type: "reached" });
    reuse.count(id, generation);
  });
  for (let generation = 0; generation <= scope.rerun.generation; generation++)
    if (scope.run.hasNote(noteOf(generation))) reuse.count(id, generation);
  return rerun;
}

async function enterFor({ scope }: Job, { id, location }: Lane, { signal }: Attempt): Promise<null> {
  const unit = { runId: scope.run.id, name: formatName(id) };
  const entered = await location.workspace.enter(unit, { signal, emit() {} }).catch(machineFault);
  if (!entered.ok) throw unitError(entered);
  return null;
}

function childInput(job: Job, unit: ChildUnit, lane: Lane, folder: string): FlowInput {
  const { plan, path, params, inherited } = job.scope.input;
  const given: JsonObject = unit.passParams ? params : bindAll(unit.with, job.scope, lane.item?.value);
  const { inputs: own, feedback, error } = job.context(lane);
  // A prompt in a loop is told the last round's result, so the steps of a repeated group get it too.
  const last = unit.plan.group ? lane.round?.last : undefined;
  const inputs = last === undefined ? own : { ...own, last_round: last };
  const envSources = envSourcesOf(unit, inherited?.envSources);
  return {
    plan,
    path: [...path, job.step.id],
    steps: unit.plan.steps.map(({ id }) => id),
    params: paramsFor(unit, given),
    folder,
    inherited: {
      env: environmentOf(job, unit, lane),
      envSources,
      inputs,
      feedback,
      error,
      remark: job.remark,
      ...groupContextOf(job, unit, lane),
    },
  };
}

/** Steps that did not run are left out, so that the group also reads null for any path into them. */
function groupContextOf({ scope }: Job, { plan }: ChildUnit, lane: Lane): Pick<Inherited, "outputs" | "item"> {
  if (!plan.group) return {};
  const read = new Set(stepsReadBy(outerReferencesOf(plan)));
  return { outputs: Object.fromEntries([...scope.outputs].filter(([id]) => read.has(id))), item: itemOf(scope, lane) };
}

function paramsFor({ plan }: ChildUnit, given: JsonObject): JsonObject {
  try {
    return resolveParams(plan, given, "INPUT_BINDING_INVALID");
  } catch (error) {
    const { message, code } = toFailure(error);
    throw new WorkflowError(message, { code, hint: NEEDS_RERUN });
  }
}
