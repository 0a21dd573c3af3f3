// Transitions that any process may ask for. Those that need a lease are in owner.ts.
import { PawlError } from "../../base/errors.ts";
import type { JsonObject } from "../../base/json.ts";
import type { EventBody, EventOf, StopBody } from "./events.ts";
import type { Limits } from "./limits.ts";
import { storedName } from "./names.ts";
import type { Operation } from "./operation.ts";
import { type Claimant, isHeld, isOpen, type Run } from "./run.ts";
import { type Transaction, topicOf } from "./transaction.ts";

export interface NewRun {
  id: string;
  workflow: string;
  version?: string | null;
  input: string | undefined;
  parent?: string;
  scope?: string;
  labels?: JsonObject;
  queue?: string | null;
  priority?: number;
  availableAt?: number;
  deadlineAt?: number;
  limits?: Limits | null;
  /** Texts to store with the run, which it can read back by their SHA-256. */
  blobs?: string[];
}

export function create(tx: Transaction, given: NewRun): Run {
  const { id, workflow, version = null, parent = null, scope = null, labels = {}, queue = null } = given;
  const { priority = 0, availableAt = tx.now, deadlineAt = null, blobs = [] } = given;
  const run = tx.add({
    ...{ id, workflow, version, parent, scope, labels, queue, priority, deadlineAt },
    title: storedName("A run", typeof labels.name === "string" && labels.name ? labels.name : workflow),
    status: "pending",
    owner: null,
    // An idempotency key can reuse the id of a removed run. Starting the epoch at the time fences off that run's
    // owners.
    epoch: tx.now,
    revision: 0,
    seq: 0,
    dueAt: Math.min(availableAt, deadlineAt ?? availableAt),
    crashes: 0,
    outcome: null,
    usage: {},
    createdAt: tx.now,
    startedAt: null,
    updatedAt: tx.now,
    limits: given.limits ?? null,
  });
  for (const body of blobs) tx.keep(run.id, body);
  const data = availableAt > tx.now ? { availableAt } : undefined;
  tx.append(run, { type: "run.created", data, value: given.input });
  return run;
}

/** Appends an event from outside the run. A parked run becomes due, and so do the ancestors in its group. */
export function* post(tx: Transaction, run: Run, event: EventBody): Operation<void> {
  tx.append(run, event);
  tx.topics.add(topicOf("run", run.id));
  for (let parked = run; parked.status === "waiting"; parked = yield* tx.get(parked.parent)) {
    parked.dueAt = Math.min(parked.dueAt ?? tx.now, tx.now);
    tx.topics.add(topicOf("run", parked.id));
    if (parked.queue !== null || parked.parent === null) break;
  }
}

export function heldError(run: Run): PawlError {
  return new PawlError("RUN_HELD", `Run ${run.id} is held by another process`);
}

/**
 * Records an interruption if the run is still `running`, which means that its last process neither stopped nor parked
 * it.
 */
export function recordInterruption(tx: Transaction, run: Run): void {
  if (run.status === "running") tx.append(run, { type: "run.interrupted", data: { since: run.updatedAt } });
}

/** Makes a run claimable again. On replay, the `run.resumed` event reopens the failures that stopped it. */
export function reopen(tx: Transaction, run: Run, value: string | undefined): void {
  recordInterruption(tx, run);
  tx.append(run, { type: "run.resumed", value });
  // A pending run keeps its place in the queue.
  if (run.status !== "pending") run.dueAt = tx.now;
  Object.assign(run, { status: "pending", owner: null, outcome: null, crashes: 0 });
  if (Number(run.deadlineAt) <= tx.now) run.deadlineAt = null;
}

export function supersededError(id: string, successor: string): PawlError {
  return new PawlError("RUN_SUPERSEDED", `Run ${id} was replaced by its rerun ${successor}, and cannot go on`, {
    hint: `See how that run stands: pawl status ${successor}`,
  });
}

function* refuseIfSuperseded(tx: Transaction, run: Run): Operation<void> {
  const later = run.outcome === null ? [] : yield* tx.feed(run, run.outcome);
  const superseded = later.find((event) => event.type === "run.superseded");
  if (superseded) throw supersededError(run.id, superseded.name);
}

/** Ends a run permanently, unless it has completed, so that it and its successor can never both continue. */
export function* supersede(tx: Transaction, id: string, successor: string): Operation<void> {
  const run = yield* tx.get(id);
  if (run.status === "completed") return;
  yield* refuseIfSuperseded(tx, run);
  yield* cancel(tx, id);
  tx.append(run, { type: "run.superseded", name: successor });
}

/**
 * Resumes a run. A held run is refused, unless `idleAt` is still the number of its last event, in which case its owner
 * loses it.
 */
export function* resume(
  tx: Transaction,
  id: string,
  { value, idleAt }: { value: string | undefined; idleAt?: number },
  claimant: Claimant,
): Operation<void> {
  const run = yield* tx.get(id);
  if (run.status === "completed") return;
  yield* refuseIfSuperseded(tx, run);
  if (run.seq !== idleAt && isHeld(run, claimant, tx.now)) throw heldError(run);
  // A run that has not begun keeps its `availableAt`. Canceling cleared that from the row, so it is read from the feed.
  const [created] = (run.startedAt === null ? yield* tx.feed(run, 0) : []) as EventOf<"run.created">[];
  reopen(tx, run, value);
  const availableAt = created?.data?.availableAt ?? 0;
  if (availableAt > tx.now) run.dueAt = Math.min(availableAt, run.deadlineAt ?? availableAt);
}

/**
 * Records a run's outcome. A canceled run keeps its owner and lease until the owner has stopped its steps and released
 * it.
 */
export function stop(tx: Transaction, run: Run, event: StopBody): void {
  run.outcome = tx.append(run, event);
  run.status = event.type.slice("run.".length) as Run["status"];
  if (run.status !== "canceled") run.owner = null;
  if (run.owner === null) run.dueAt = null;
  tx.topics.add(topicOf("run", run.id));
}

export function* notifyParent(tx: Transaction, { id, parent }: Run): Operation<void> {
  if (parent !== null) yield* post(tx, yield* tx.get(parent), { type: "child.stopped", name: id });
}

/** Cancels the open descendants of a run. Their owners find out at their next poll or write. */
export function* cancelDescendants(tx: Transaction, root: Run): Operation<void> {
  for (const run of yield* tx.tree(root)) if (run !== root && isOpen(run)) stop(tx, run, { type: "run.canceled" });
}

export function* cancel(tx: Transaction, id: string): Operation<void> {
  const run = yield* tx.get(id);
  yield* cancelDescendants(tx, run);
  if (!isOpen(run)) return;
  stop(tx, run, { type: "run.canceled" });
  yield* notifyParent(tx, run);
}
