// The queries and transitions that workers use. `due_at` serves as queue order, timer and lease expiry.
import { type Claim, claim, disown } from "./claims.ts";
import type { RunEvent } from "./events.ts";
import { isAdmitted } from "./limits.ts";
import { type Operation, query } from "./operation.ts";
import { browseRuns, readFeeds } from "./reads.ts";
import { type Claimant, isHeld, WORKFLOW_KEY } from "./run.ts";
import type { Transaction } from "./transaction.ts";

/** The runs of one priority on one queue, and when the first of them is due. */
export interface PriorityLevel {
  queue: string;
  priority: number;
  dueAt: number;
}

/** Which runs a worker can take, and how many. */
export interface ClaimRequest {
  /** The workflows that the worker knows, by `workflowKey`. */
  kinds: string[];
  count: number;
  /** Whether the worker can take a run that is suspected of crashing its process. */
  takesSuspect: boolean;
}

/**
 * A run with this many crashes is a suspect. A worker recovers one suspect at a time, so that the run at fault cannot
 * get the others blocked too.
 */
export const SUSPECT_CRASHES = 2;

/** How long a worker stays registered after its last heartbeat. */
export const REGISTRATION_MS = 30_000;

/** A due run that cannot be claimed yet is postponed, so that it does not hide the runs behind it. */
const POSTPONE_MS = 500;

/** Feeds up to this long are read along with the claim. */
const SHORT_FEED = 32;

const QUEUED = "FROM pawl_runs WHERE queue = $1 AND due_at IS NOT NULL";

// This query skips through the index from one priority to the next, so runs that are not due cost nothing.
const LEVELS = `WITH RECURSIVE levels (priority) AS (
    SELECT max(priority) ${QUEUED}
    UNION ALL SELECT (SELECT max(priority) ${QUEUED} AND priority < levels.priority) FROM levels WHERE priority IS NOT NULL)
  SELECT priority, (SELECT due_at ${QUEUED} AND priority = levels.priority AND ${WORKFLOW_KEY} = ANY($2) ORDER BY due_at LIMIT 1)
    AS "dueAt" FROM levels`;

/** Returns the levels that hold runs of these workflows, in the order in which to serve them. */
export function* listPriorityLevels(queues: string[], kinds: string[]): Operation<PriorityLevel[]> {
  const levels: PriorityLevel[] = [];
  for (const queue of queues) {
    for (const row of yield* query<Omit<PriorityLevel, "queue">>(LEVELS, queue, kinds)) {
      if (row.dueAt !== null) levels.push({ ...row, queue });
    }
  }
  return levels.sort((a, b) => b.priority - a.priority || a.dueAt - b.dueAt);
}

export function* claimDue(
  tx: Transaction,
  levels: PriorityLevel[],
  request: ClaimRequest,
  claimant: Claimant,
): Operation<Claim[]> {
  const claims: Claim[] = [];
  let { takesSuspect } = request;
  for (const { queue, priority } of levels) {
    const due = yield* browseRuns(
      `WHERE queue = $1 AND priority = $2 AND due_at <= $3 AND ${WORKFLOW_KEY} = ANY($4)
       ORDER BY due_at LIMIT $5 FOR UPDATE SKIP LOCKED`,
      ...[queue, priority, tx.now, request.kinds, request.count - claims.length],
    );
    for (const run of due.map((row) => tx.open(row))) {
      if (!isHeld(run, claimant, tx.now)) disown(tx, run);
      const isSuspect = run.crashes >= SUSPECT_CRASHES;
      const taken = isSuspect && !takesSuspect ? undefined : yield* claim(tx, run, claimant);
      if (taken) claims.push(taken);
      else if (run.dueAt !== null && isAdmitted(run, tx.now)) run.dueAt = Math.max(run.dueAt, tx.now + POSTPONE_MS);
      if (taken && isSuspect) takesSuspect = false;
    }
    if (claims.length === request.count) break;
  }
  const short = claims.filter(({ run }) => run.seq <= SHORT_FEED);
  try {
    const feeds = yield* readFeeds(short.map(({ run }) => run.id));
    for (const each of short) each.events = feeds.get(each.run.id) as RunEvent[];
  } catch {
    // One feed is damaged. Each run now reads its own, and only that one fails.
  }
  return claims;
}

/** Returns the owners of queued runs that the claimant knows to be dead. */
export function* deadOwners(claimant: Claimant): Operation<string[]> {
  const owners = yield* query<{ id: string; queue: string; owner: string }>(
    `SELECT min(id) AS id, min(queue) AS queue, owner FROM pawl_runs
     WHERE owner IS NOT NULL AND queue IS NOT NULL GROUP BY owner`,
  );
  return owners.filter((run) => claimant.isOwnerAlive(run) === false).map(({ owner }) => owner);
}

/** Makes the runs of these dead owners due at once, without waiting for their leases to expire. */
export function* disownAll(tx: Transaction, owners: string[]): Operation<void> {
  const rest = "WHERE owner = ANY($1) AND owner IS NOT NULL AND queue IS NOT NULL FOR UPDATE SKIP LOCKED";
  for (const row of yield* browseRuns(rest, owners)) {
    const run = tx.open(row);
    if (run.owner === row.owner) disown(tx, run);
  }
}

/** Registers a worker on these queues for `forMs` milliseconds. A duration of 0 removes the registration. */
export function* registerWorker(tx: Transaction, worker: string, queues: string[], forMs: number): Operation<void> {
  yield* query("DELETE FROM pawl_workers WHERE (id = $1 AND queue = ANY($3)) OR until < $2", worker, tx.now, queues);
  for (const queue of forMs > 0 ? queues : []) {
    yield* query("INSERT INTO pawl_workers (id, queue, until) VALUES ($1, $2, $3)", worker, queue, tx.now + forMs);
  }
}

/** Returns the queue name under which a single-run worker registers. No real queue's name has a line break. */
export function singleRunQueue(id: string): string {
  return `run\n${id}`;
}

/** Renews a process's registration as the single-run worker of `ids`, and removes it for the runs in `left`. */
export function* registerSingleRunWorker(
  tx: Transaction,
  owner: string,
  ids: string[],
  left: string[],
): Operation<void> {
  if (left.length > 0)
    yield* query("DELETE FROM pawl_workers WHERE id = $1 AND queue = ANY($2)", owner, left.map(singleRunQueue));
  if (ids.length === 0) return;
  yield* query(
    `INSERT INTO pawl_workers (id, queue, until) SELECT $1, $2 || id, $3 FROM pawl_runs WHERE id = ANY($4)
     ON CONFLICT (id, queue) DO UPDATE SET until = excluded.until`,
    ...[owner, singleRunQueue(""), tx.now + REGISTRATION_MS, ids],
  );
}

export function* forgetExpiredWorkers(tx: Transaction): Operation<void> {
  yield* query("DELETE FROM pawl_workers WHERE until < $1", tx.now);
}

/** Returns the owner names of the workers that are registered on this queue. */
export function* workersOf(queue: string, now: number): Operation<string[]> {
  const sql = "SELECT id FROM pawl_workers WHERE queue = $1 AND until >= $2";
  return (yield* query<{ id: string }>(sql, queue, now)).map(({ id }) => id);
}
