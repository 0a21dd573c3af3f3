// A map with a `queue` hands each item's unit to whichever worker is free, as a child run of its own.
import type { Json } from "../base/json.ts";
import type { RunApi } from "../kernel/index.ts";
import type { MapStep, Unit } from "../plan/plan.ts";
import { parseReference } from "../plan/reference.ts";
import { restOf, retryPolicy, unitKey } from "./dispatch.ts";
import { FLOW, type FlowInput, type QueuedItem, type Seen } from "./input.ts";
import type { Job, Lane } from "./job.ts";
import { formatName } from "./names.ts";

/** What all the items of one map are given. It is stored once, because it may hold the whole list. */
interface Shared extends Pick<FlowInput, "params" | "inherited"> {
  /** For an `if` step. */
  error?: Json;
  /** In a rerun. */
  seen?: Seen;
  outputs: [step: string, output: Json][];
}

const sharedHashes = new WeakMap<Job, Promise<string>>();

/** The queue that this lane's unit goes to, if it goes to one. */
export function queueOf({ step, scope }: Job, lane: Lane): string | undefined {
  const staysHere = !lane.item || scope.input.item || scope.tree.services.rehearsal;
  return step.kind === "map" && !staysHere ? step.queue : undefined;
}

/**
 * The retries and the budget stay here. The child makes one attempt each time that it is started or resumed, within what
 * was then left of the budget.
 */
export async function runQueued(job: Job, unit: Unit, lane: Lane, queue: string): Promise<Json> {
  const { steps, run, ledger, pace, input, plan, tree } = job.scope;
  const name = formatName(lane.name);
  const units = unit.kind === "child" ? 0 : 1;
  const item: QueuedItem = {
    shared: await share(job),
    name: lane.name,
    ...(lane.item as NonNullable<Lane["item"]>),
    feedback: lane.feedback,
  };
  const past = lane.mayCopy ? job.reuse?.past?.queued.get(name) : undefined;
  const { plan: hash, path, folder } = input;
  const given: FlowInput = {
    plan: hash,
    path,
    steps: [job.step.id],
    params: {},
    folder,
    item,
    past: past === undefined ? undefined : { run: past },
  };

  async function catchUp(): Promise<void> {
    // A command spends only the unit that is counted here.
    if (ledger.isLimited && unit.kind !== "command") ledger.catchUp(await run.usage());
  }

  async function admit({ isUnderWay }: { isUnderWay: boolean }): Promise<() => void> {
    await catchUp();
    // One that is out has been counted already, and may itself be what has spent the budget.
    if (!isUnderWay) ledger.check(1);
    item.terms = { raises: tree.raises, accounts: ledger.accounts };
    if (!isUnderWay) ledger.add({ units });
    return () => {};
  }

  if (job.reuse) job.reuse.ran++;
  const options = {
    name,
    queue,
    admit,
    stopsRun: job.stopsRun,
    key: unitKey(job, unit, lane),
    label: item.label,
    labels: { name: plan.name, folder },
    usage: { units },
    resumeWith: () => item.terms,
    retryPolicy: retryPolicy(job, unit.retry),
    duringBackoff: (pause: Promise<unknown>) => Promise.all([restOf(job, lane)(pause), catchUp()]).then(() => {}),
  };
  return pace.work(() =>
    steps
      .runWorkflow<FlowInput, Json, FlowInput>({ name: FLOW }, given, options)
      .finally(() => item.terms && catchUp()),
  );
}

function share(job: Job): Promise<string> {
  const made = sharedHashes.get(job) ?? job.scope.run.keep(JSON.stringify(sharedOf(job)));
  sharedHashes.set(job, made);
  return made;
}

let lastRead: { hash: string; shared: Shared } | undefined;

/** A worker takes many items of one map in a row, so the last that it read is kept. */
export async function readShared(run: RunApi, hash: string): Promise<Shared> {
  const shared = lastRead?.hash === hash ? lastRead.shared : JSON.parse((await run.blob(hash)) as string);
  lastRead = { hash, shared };
  return shared;
}

function sharedOf(job: Job): Shared {
  const { scope, step } = job;
  const { unit, inputs } = step as MapStep;
  const bindings = [...Object.values(unit.env), ...(unit.kind === "child" ? Object.values(unit.with) : [])];
  const references = [...inputs, ...bindings.flatMap((binding) => ("from" in binding ? binding.from : []))];
  const read = new Set(references.map((reference) => parseReference(reference).name));
  const { params, inherited } = scope.input;
  return {
    params,
    inherited,
    error: job.context().error,
    seen: scope.past?.seen,
    outputs: [...scope.outputs].filter(([id]) => read.has(id)),
  };
}
