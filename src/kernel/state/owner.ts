// Transitions that only a run's owner may make. Each is fenced by the epoch of its lease.
import { claim, create, type NewRun, resume } from "./commands.ts";
import type { EventBody, RunEvent } from "./events.ts";
import { insertEvent } from "./feed.ts";
import { type Operation, query } from "./operation.ts";
import { getRun, readEvents } from "./reads.ts";
import { type Claimant, holds, isHeld, type Lease, type Run, type Usage } from "./run.ts";

/** A lease, and the last event that its owner has seen. */
export interface Position extends Lease {
  seen: number;
}

export interface Appended {
  /** The number of the event before the first of these. */
  base: number;
  /** What others have posted since the owner last looked. */
  mail: RunEvent[];
}

/** Writes the owner's events and the run's usage. Undefined means that the lease is lost, and nothing was written. */
export function* append(at: Position, events: EventBody[], usage: Usage, now: number): Operation<Appended | undefined> {
  const [row] = yield* query<{ seq: number }>(
    `UPDATE pawl_runs SET seq = seq + ?3, usage = ?4, updated_at = ?5
     WHERE id = ?1 AND epoch = ?2 AND status = 'running' RETURNING seq`,
    at.id,
    at.epoch,
    events.length,
    JSON.stringify(usage),
    now,
  );
  if (!row) return undefined;
  const base = row.seq - events.length;
  const mail = base > at.seen ? yield* readEvents(at.id, { after: at.seen, limit: base - at.seen, values: true }) : [];
  for (const [index, event] of events.entries()) yield* insertEvent(at.id, base + index + 1, now, event);
  return { base, mail };
}

/** Whether there is mail to fetch, or the lease is lost. */
export function* hasNews(at: Position): Operation<boolean> {
  const [row] = yield* query<Pick<Run, "epoch" | "status" | "seq">>(
    "SELECT epoch, status, seq FROM pawl_runs WHERE id = ?1",
    at.id,
  );
  return !holds(at, row) || row?.seq !== at.seen;
}

export function* renew(lease: Lease, until: number): Operation<void> {
  yield* query(
    "UPDATE pawl_runs SET due_at = ?3 WHERE id = ?1 AND epoch = ?2 AND owner IS NOT NULL",
    lease.id,
    lease.epoch,
    until,
  );
}

/** Lets go of a run without a result, so that another process may take it at once. */
export function* release(lease: Lease, now: number): Operation<void> {
  yield* query(
    `UPDATE pawl_runs SET owner = NULL, due_at = CASE status WHEN 'running' THEN ?3 END
     WHERE id = ?1 AND epoch = ?2 AND owner IS NOT NULL`,
    lease.id,
    lease.epoch,
    now,
  );
}

/** Parks all of the runs or none. Any event that an owner has not seen refuses it, so no wake-up is lost. */
export function* park(runs: (Position & { wakeAt: number | null })[], now: number): Operation<boolean> {
  for (const run of runs) if (yield* hasNews(run)) return false;
  for (const { id, wakeAt } of runs) {
    yield* query(
      "UPDATE pawl_runs SET status = 'waiting', owner = NULL, due_at = ?2, updated_at = ?3 WHERE id = ?1",
      id,
      wakeAt,
      now,
    );
  }
  return true;
}

export type ChildEntry = { create: NewRun } | { resume: string } | { follow: string };

/** Creates or resumes a child where asked, and claims it if it is free to run. */
export function* enterChild(entry: ChildEntry, claimant: Claimant, now: number): Operation<Run | undefined> {
  if ("create" in entry) {
    yield* create(entry.create, now);
    return yield* claim(yield* getRun(entry.create.id), claimant, now);
  }
  if ("follow" in entry) return yield* claim(yield* getRun(entry.follow), claimant, now);
  const child = yield* getRun(entry.resume);
  if (!isHeld(child, claimant, now)) yield* resume(child, undefined, claimant, now);
  return yield* claim(yield* getRun(child.id), claimant, now);
}
