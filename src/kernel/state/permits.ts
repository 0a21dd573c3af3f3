// Grants the permits of keyed limits. Each key has a row that counts its permits, and a line of waiting runs. A run in
// line is not due, so it costs nothing and does not keep workers from finding other runs.
import { LIMIT_KINDS, type Limit, type LimitKind, limitsOf } from "./limits.ts";
import { type Operation, query } from "./operation.ts";
import { browseRuns } from "./reads.ts";
import { isStopped, type Run } from "./run.ts";
import { type Transaction, topicOf } from "./transaction.ts";

interface KeyState {
  /** The limit given by the latest run to ask, so that a new limit also applies to the runs in line. */
  limit: number;
  held: number;
  /** For a rate limit, when each used permit becomes free again. */
  freeAt: number[];
  waiting: number;
  /** A counter that orders the runs in line. */
  arrivals: number;
}

const UNUSED = JSON.stringify({ limit: 0, held: 0, freeAt: [], waiting: 0, arrivals: 0 } satisfies KeyState);

/**
 * What a run does next under one limit: request a permit, consume a rate permit, or give up its permit or place in
 * line.
 */
type PermitAction = "ask" | "use" | "leave";

/**
 * Updates the permits to match what a commit has done to its runs. This follows the last transition, so that no
 * transition needs to know about limits and every process locks keys in the same order.
 */
export function* settlePermits(tx: Transaction): Operation<void> {
  const limited = (): Run[] => tx.runs().filter(({ limits }) => limits !== null);
  if (limited().length === 0) return;
  for (const kind of LIMIT_KINDS) {
    const actions = new Map<string, Record<PermitAction, Run[]>>();
    for (const run of limited()) {
      const action = actionOf(run, kind, tx.now);
      if (!action) continue;
      const name = `${kind} ${limitOf(run, kind).key}`;
      const ofKey = actions.get(name) ?? { ask: [], use: [], leave: [] };
      actions.set(name, ofKey);
      ofKey[action].push(run);
    }
    for (const name of [...actions.keys()].sort())
      yield* settleKey(tx, kind, name, actions.get(name) as Record<PermitAction, Run[]>);
  }
  for (const run of limited()) postpone(run, tx.now);
}

/** Deletes the rate limits whose periods are over, since their keys may never be used again. */
export function* removeExpiredKeys(now: number): Operation<void> {
  yield* query("DELETE FROM pawl_limits WHERE expires_at <= $1", now);
}

function actionOf(run: Run, kind: LimitKind, now: number): PermitAction | undefined {
  const limit = run.limits?.[kind];
  if (!limit) return undefined;
  // A canceled run keeps its permit until its owner has stopped its steps.
  if (isStopped(run.status) && run.owner === null) return limit.state && "leave";
  if (run.status !== "pending") return kind === "rate" ? "use" : undefined;
  const isNext = limitsOf(run).find(({ state }) => state !== "held") === limit;
  return isNext && !limit.state && (run.dueAt as number) <= now ? "ask" : undefined;
}

function* settleKey(
  tx: Transaction,
  kind: LimitKind,
  name: string,
  actions: Record<PermitAction, Run[]>,
): Operation<void> {
  const key = yield* lockKey(name);
  const leavers = actions.leave.filter((run) => limitOf(run, kind).state === "waiting").map(({ id }) => id);
  if (leavers.length > 0) yield* query("DELETE FROM pawl_line WHERE name = $1 AND run = ANY($2)", name, leavers);
  key.waiting -= leavers.length;
  for (const run of actions.leave) {
    const { state, notBefore = 0, ...limit } = limitOf(run, kind);
    if (state === "held") returnPermit(key, notBefore);
    setLimit(run, kind, limit);
  }
  for (const run of actions.use) {
    returnPermit(key, tx.now + (limitOf(run, kind).periodMs as number));
    // A rate limit counts a run once, however often it is resumed.
    setLimit(run, kind, undefined);
  }
  key.freeAt = key.freeAt.filter((time) => time > tx.now).sort((a, b) => a - b);
  for (const run of actions.ask) key.limit = limitOf(run, kind).limit;
  const askers = actions.ask.sort((a, b) => b.priority - a.priority);
  const immediate = key.waiting === 0 ? askers.splice(0, key.limit - key.held) : [];
  for (const run of immediate) grant(tx, key, run, kind);
  yield* joinLine(key, name, askers, kind);
  while (key.held < key.limit && key.waiting > 0)
    for (const run of yield* takeFromLine(tx, key, name)) grant(tx, key, run, kind);
  yield* saveKey(name, key);
}

function returnPermit(key: KeyState, freeAt: number): void {
  key.held--;
  key.freeAt.push(freeAt);
}

/** Grants a permit. If all rate permits are used, the run gets the one that is free soonest and becomes due then. */
function grant(tx: Transaction, key: KeyState, run: Run, kind: LimitKind): void {
  key.held++;
  const notBefore = key.freeAt.splice(0, key.held + key.freeAt.length - key.limit).at(-1) ?? 0;
  setLimit(run, kind, { ...limitOf(run, kind), state: "held", notBefore });
  run.dueAt = Math.min(run.dueAt ?? tx.now, tx.now);
  tx.topics.add(topicOf("run", run.id));
}

/** Makes a run that may not begin yet due when it may begin, or at its deadline if that is sooner. */
function postpone(run: Run, now: number): void {
  const times = limitsOf(run).map(({ state, notBefore = 0 }) => (state === "waiting" ? Infinity : notBefore));
  const readyAt = Math.max(...times);
  if (readyAt <= now) return;
  const dueAt = Math.min(readyAt, run.deadlineAt ?? Infinity);
  run.dueAt = Number.isFinite(dueAt) ? dueAt : null;
}

function* joinLine(key: KeyState, name: string, runs: Run[], kind: LimitKind): Operation<void> {
  if (runs.length === 0) return;
  for (const run of runs) setLimit(run, kind, { ...limitOf(run, kind), state: "waiting" });
  key.waiting += runs.length;
  yield* query(
    `INSERT INTO pawl_line SELECT $1, value ->> 0, CAST(value ->> 1 AS BIGINT), CAST(value ->> 2 AS BIGINT)
     FROM json_array_elements($2)`,
    ...[name, JSON.stringify(runs.map(({ id, priority }) => [id, priority, ++key.arrivals]))],
  );
}

/** Removes and returns the first runs in line, as many as there are free permits. */
function* takeFromLine(tx: Transaction, key: KeyState, name: string): Operation<Run[]> {
  const count = Math.min(key.limit - key.held, key.waiting);
  const first = "SELECT run FROM pawl_line WHERE name = $1 ORDER BY priority DESC, arrival LIMIT $2";
  const ids = (yield* query<{ run: string }>(first, name, count)).map(({ run }) => run);
  yield* query("DELETE FROM pawl_line WHERE name = $1 AND run = ANY($2)", name, ids);
  key.waiting -= count;
  for (const stored of yield* browseRuns("WHERE id = ANY($1)", ids)) tx.open(stored);
  const places = new Map(ids.map((id, place) => [id, place]));
  const placeOf = ({ id }: Run): number => places.get(id) as number;
  // A run whose limits are damaged is skipped, so that it cannot fail the commits of the others.
  const runs = tx.runs().filter((run) => places.has(run.id) && limitsOf(run).length > 0);
  return runs.sort((a, b) => placeOf(a) - placeOf(b));
}

/** Locks the key's row, creating it if needed. */
function* lockKey(name: string): Operation<KeyState> {
  const [row] = yield* query<{ state: string }>(
    `INSERT INTO pawl_limits (name, state) VALUES ($1, $2)
     ON CONFLICT (name) DO UPDATE SET state = pawl_limits.state RETURNING state`,
    ...[name, UNUSED],
  );
  return JSON.parse((row as { state: string }).state);
}

function* saveKey(name: string, key: KeyState): Operation<void> {
  const expiresAt = key.held + key.waiting > 0 ? null : key.freeAt.at(-1);
  if (expiresAt === undefined) yield* query("DELETE FROM pawl_limits WHERE name = $1", name);
  else
    yield* query(
      "UPDATE pawl_limits SET state = $2, expires_at = $3 WHERE name = $1",
      name,
      JSON.stringify(key),
      expiresAt,
    );
}

function limitOf(run: Run, kind: LimitKind): Limit {
  return run.limits?.[kind] as Limit;
}

/** Replaces `run.limits` with a new object, because a transaction detects changes by comparing references. */
function setLimit(run: Run, kind: LimitKind, limit: Limit | undefined): void {
  const kept = Object.entries({ ...run.limits, [kind]: limit }).filter(([, each]) => each !== undefined);
  run.limits = kept.length === 0 ? null : Object.fromEntries(kept);
}
