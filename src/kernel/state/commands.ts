// Transitions that any process may ask for. Those that need a lease are in owner.ts.
import { PawlError } from "../../base/errors.ts";
import type { JsonObject } from "../../base/json.ts";
import type { StopBody } from "./events.ts";
import { insertEvent, post, putBlob } from "./feed.ts";
import { type Operation, query } from "./operation.ts";
import { getRun, getTree } from "./reads.ts";
import { type Claimant, isHeld, isStopped, type Run } from "./run.ts";

export interface NewRun {
  id: string;
  workflow: string;
  input: string | undefined;
  parent?: string;
  scope?: string;
  labels?: JsonObject;
  /** Texts to store with it, which it can read back by their SHA-256. */
  blobs?: string[];
}

export function* create(run: NewRun, now: number): Operation<void> {
  const { id, workflow, input, parent = null, scope = null, labels = {}, blobs = [] } = run;
  for (const body of blobs) yield* putBlob(body);
  yield* query(
    `INSERT INTO pawl_runs (id, workflow, parent, scope, labels, status, epoch, seq, usage, due_at, created_at, updated_at)
     VALUES (?1, ?2, ?3, ?4, ?5, 'pending', 0, 1, '{}', ?6, ?6, ?6)`,
    id,
    workflow,
    parent,
    scope,
    JSON.stringify(labels),
    now,
  );
  yield* insertEvent(id, 1, now, { type: "run.created", value: input });
}

export function heldError(run: Run): PawlError {
  return new PawlError("RUN_HELD", `Run ${run.id} is held by another process`);
}

/** Takes a run that no live process holds. Raising the epoch refuses every later write by the last owner. */
export function* claim(run: Run, claimant: Claimant, now: number): Operation<Run | undefined> {
  if (isStopped(run.status) || isHeld(run, claimant, now)) return undefined;
  const claimed: Run = {
    ...run,
    status: "running",
    owner: claimant.owner,
    epoch: run.epoch + 1,
    dueAt: now + claimant.leaseMs,
  };
  yield* query(
    "UPDATE pawl_runs SET status = 'running', owner = ?2, epoch = ?3, due_at = ?4, updated_at = ?5 WHERE id = ?1",
    run.id,
    claimed.owner,
    claimed.epoch,
    claimed.dueAt,
    now,
  );
  return claimed;
}

/** Makes a run claimable again. Folding the event reopens the failures that stopped it. */
export function* resume(run: Run, value: string | undefined, claimant: Claimant, now: number): Operation<void> {
  if (run.status === "completed") return;
  if (isHeld(run, claimant, now)) throw heldError(run);
  yield* post(run.id, { type: "run.resumed", value }, now);
  yield* query(
    "UPDATE pawl_runs SET status = 'pending', owner = NULL, outcome = NULL, due_at = ?2 WHERE id = ?1",
    run.id,
    now,
  );
}

export function* signal(id: string, name: string, value: string | undefined, now: number): Operation<void> {
  const run = yield* getRun(id);
  if (run.status === "completed")
    throw new PawlError("RUN_ENDED", `Run ${id} has completed, and takes no more signals`);
  yield* post(id, { type: "signal", name, value }, now);
}

/** Marks the last event as the run's outcome, and wakes the parent in the same transaction. */
export function* markStopped(run: Pick<Run, "id" | "parent">, type: StopBody["type"], now: number): Operation<void> {
  // A canceled run keeps its owner and lease until the owner has ended its steps and let go.
  const release = type === "run.canceled" ? "" : ", owner = NULL, due_at = NULL";
  yield* query(
    `UPDATE pawl_runs SET status = ?2, outcome = seq ${release} WHERE id = ?1`,
    run.id,
    type.slice("run.".length),
  );
  if (run.parent !== null) yield* post(run.parent, { type: "child.stopped", name: run.id }, now);
}

/** Stores the cancellation of a run and its descendants. An owner learns of it when its next write is refused. */
export function* cancel(id: string, now: number): Operation<void> {
  for (const run of yield* getTree(id)) {
    if (isStopped(run.status) && run.status !== "blocked") continue;
    yield* post(run.id, { type: "run.canceled" }, now);
    yield* markStopped(run, "run.canceled", now);
  }
}
