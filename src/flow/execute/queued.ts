// A map with a `queue` runs each item as a child run, on whichever worker is free.

import type { Json } from "../../base/json.ts";
import type { AdmissionRequest, RunApi, StepOptions, Usage } from "../../kernel/index.ts";
import { referencesOf, stepsReadBy } from "../../plan/order.ts";
import type { Unit } from "../../plan/plan.ts";
import { usesEngines, worstCaseUnits } from "../../plan/worst-case.ts";
import { machineFault } from "../errors.ts";
import { FLOW, type FlowInput, type QueuedItem } from "../input.ts";
import type { Job, Lane } from "../job.ts";
import { kindOf } from "../limits/admission.ts";
import { amountsFor, type Reservation, usageSince } from "../limits/budget.ts";
import { releaseJudgeReservation, reserveForJudge } from "../limits/judges.ts";
import { endWork } from "../record/artifacts.ts";
import { enter, pickCandidate, record, reuseQueryOf } from "../record/record.ts";
import { whileDelegated } from "../record/turn.ts";
import { hasRedactionMark } from "../redacted.ts";
import { storedFolderOf } from "../scope.ts";
import { releaseWhileOf, retryPolicy, unitKey } from "./dispatch.ts";
import { receiveWorktree, sendWorktree } from "./queued-worktree.ts";

/** The input that all items of one map share. It is stored once, because it may hold the whole list. */
interface SharedInput extends Pick<FlowInput, "params" | "inherited"> {
  /** The failure that an `if` step handles. */
  error?: Json;
  outputs: [step: string, output: Json][];
}

const sharedHashes = new WeakMap<Job, Promise<string>>();

/** The queue that this lane's unit goes to, if it goes to one. */
export function queueOf({ step, scope }: Job, lane: Lane): string | undefined {
  const staysHere = !lane.item || scope.input.item || scope.tree.services.dryRun;
  return step.kind === "map" && !staysHere ? step.queue : undefined;
}

/**
 * Runs an item on a queue. This run keeps control of the retries and the budget. The child makes one attempt each time
 * it is started or resumed, within the budget that was left at that time.
 */
export function runQueued(job: Job, unit: Unit, lane: Lane, queue: string): Promise<Json> {
  const recording = { id: lane.id, key: unitKey(job, unit, lane) };
  // A child's own run decides what it can reuse, unless the whole span has been reused with it.
  const isOwnReuse = unit.kind === "child" && !unit.worktree && lane.location.shared?.span.reusedFrom === undefined;
  const past = isOwnReuse
    ? pickCandidate(job, lane, lane.id, job.reuse?.queuedRuns(reuseQueryOf(job, lane, recording)) ?? [])
    : undefined;
  return record(job, lane, { ...recording, isNeverCopied: isOwnReuse }, (named) =>
    enqueue(job, unit, lane, { ...named, queue }, past?.child),
  );
}

async function enqueue(
  job: Job,
  unit: Unit,
  lane: Lane,
  named: StepOptions & { queue: string },
  past: string | undefined,
): Promise<Json> {
  const { scope } = job;
  const { steps, run, ledger, idleTracker, input, plan, tree } = scope;
  const units = unit.kind === "child" ? 0 : 1;
  const worktree = unit.worktree && (await sendWorktree(job, lane));
  const item: QueuedItem = {
    shared: await share(job),
    name: lane.id,
    ...(lane.item as NonNullable<Lane["item"]>),
    feedback: lane.feedback,
    inputs: lane.inputs,
    worktree,
  };
  const { plan: hash, path } = input;
  const folder = unit.worktree ? tree.folders.stored : storedFolderOf(tree, lane.location.folder);
  const given: FlowInput = {
    plan: hash,
    path,
    steps: [job.step.id],
    params: {},
    folder,
    item,
    mocks: input.mocks,
    past: past === undefined ? undefined : { run: past, generation: scope.rerun?.generation },
  };

  /** Resolves once the budgets include the usage of the item's latest attempt. */
  let settled: Promise<void> | undefined;

  async function catchUp(): Promise<void> {
    // A command spends only the unit that is counted here.
    if (ledger.isLimited && unit.kind !== "command") ledger.catchUp(await run.usage());
  }

  async function admit({
    attempt,
    isUnderWay,
    mayBeRunning,
    childUsage,
  }: AdmissionRequest): Promise<(() => void) | { askAgain: Promise<void> }> {
    let before: Usage = {};
    const spent = (): Usage => usageSince(before, childUsage());
    const reservation: Reservation = { ...expectationOf(job, unit), units, isQueued: true, spent };
    let unreserve = mayBeRunning ? ledger.reserve(reservation) : undefined;
    await catchUp();
    // A replay cannot tell a later attempt's usage from that of the earlier ones, so it reserves for a whole attempt.
    if (!isUnderWay || attempt > 1) before = childUsage();
    // An attempt that is already under way has been counted, and may itself have spent the budget.
    if (!isUnderWay) ledger.check(amountsFor(1));
    if (!unreserve) {
      releaseJudgeReservation(job, item.index);
      const askAgain = lane.checking?.() ?? ledger.whenRoom(reservation, amountsFor(1));
      if (askAgain) return { askAgain };
      unreserve = ledger.reserve(reservation);
    }
    const accounts = ledger.accountsFor(reservation);
    if (reservation.kind) reserveForJudge(job, lane, (engine) => kindOf(job, "judge", engine));
    const counted = childUsage();
    const added = isUnderWay ? 0 : units;
    ledger.add({ units: added });
    // A worktree is made only on the machine that takes the item.
    const entering = unit.worktree
      ? undefined
      : enter(job, lane, lane.id, { signal: new AbortController().signal, emit() {} });
    await entering?.catch((error) => {
      ledger.add({ units: -added });
      unreserve?.();
      machineFault(error);
    });
    tree.workspace.handOut();
    const { raises, secrets, openedAt, hasRedacted } = tree;
    item.terms = { raises, root: secrets.root, openedAt, hasRedacted, accounts, counted };
    return () => {
      // The run must not park here, or the result would not be picked up until another item ended.
      const closing = run.lifecycle.busyWith(() => endWork(scope, lane.id).catch(() => {}));
      settled = Promise.all([catchUp(), closing]).then(() => {
        if (reservation.kind)
          ledger.estimates.learn(reservation.kind, childUsage(), { isChild: unit.kind === "child" });
        unreserve();
      });
    };
  }

  const options = {
    ...named,
    admit,
    stopsRun: job.stopsRun,
    labels: { name: plan.name, folder },
    usage: { units },
    resumeWith: () => item.terms,
    retryPolicy: retryPolicy(job, unit.retry),
    duringBackoff: (pause: Promise<unknown>) => Promise.all([releaseWhileOf(job, lane)(pause), settled]).then(() => {}),
  };
  const result = await idleTracker.work(() =>
    whileDelegated(scope, steps.runWorkflow<FlowInput, Json, FlowInput>({ name: FLOW }, given, options)).finally(
      () => settled,
    ),
  );
  if (worktree) await receiveWorktree(job, lane, worktree);
  if (settled && !tree.hasRedacted && hasRedactionMark(result))
    tree.hasRedacted ||= (await run.usage()).redacted !== undefined;
  return result;
}

/**
 * Describes an item for its reservation. A queued child does not ask before each unit, so all its units are reserved.
 */
function expectationOf(job: Job, unit: Unit): Pick<Reservation, "kind" | "mostUnits"> {
  if (unit.kind !== "child") return { kind: unit.kind === "prompt" ? kindOf(job) : undefined };
  return { kind: usesEngines(unit.plan) ? kindOf(job) : undefined, mostUnits: worstCaseUnits(unit.plan) };
}

function share(job: Job): Promise<string> {
  const made = sharedHashes.get(job) ?? job.scope.run.keep(JSON.stringify(sharedOf(job)));
  sharedHashes.set(job, made);
  return made;
}

let lastRead: { hash: string; shared: SharedInput } | undefined;

/** A worker takes many items of one map in a row, so the last shared input is cached. */
export async function readShared(run: RunApi, hash: string): Promise<SharedInput> {
  const shared = lastRead?.hash === hash ? lastRead.shared : JSON.parse((await run.blob(hash)) as string);
  lastRead = { hash, shared };
  return shared;
}

function sharedOf(job: Job): SharedInput {
  const { scope, step } = job;
  const read = new Set(stepsReadBy([...step.inputs, ...referencesOf(step).unit]));
  const { params, inherited } = scope.input;
  return {
    params,
    inherited: job.remark ? { env: {}, inputs: {}, feedback: null, ...inherited, remark: job.remark } : inherited,
    error: job.context().error,
    outputs: [...scope.outputs].filter(([id]) => read.has(id)),
  };
}
