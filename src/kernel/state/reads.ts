import { PawlError } from "../../base/errors.ts";
import type { RunEvent, StopBody } from "./events.ts";
import { type Operation, query } from "./operation.ts";
import { addUsage, type Run, type RunStatus, type Usage } from "./run.ts";

const RUN = `SELECT id, workflow, parent, scope, labels, status, owner, epoch, seq, due_at AS "dueAt", outcome, usage,
  created_at AS "createdAt", updated_at AS "updatedAt" FROM pawl_runs`;

const TREE = `WITH RECURSIVE tree (id) AS (
  SELECT id FROM pawl_runs WHERE id = ?1 UNION SELECT child.id FROM pawl_runs child JOIN tree ON child.parent = tree.id)`;

const EVENT = "SELECT seq, at, type, name, data FROM pawl_events";

const EVENT_AND_VALUE = `SELECT seq, at, type, name, data, coalesce(value, body) AS value, blob
  FROM pawl_events LEFT JOIN pawl_blobs ON hash = blob`;

type RunRow = Omit<Run, "labels" | "usage"> & { labels: string; usage: string };

interface EventRow {
  seq: number;
  at: number;
  type: string;
  name: string | null;
  data: string | null;
  value?: string | null;
  blob?: string | null;
}

function* selectRuns(sql: string, ...values: (string | number | null)[]): Operation<Run[]> {
  const rows = yield* query<RunRow>(sql, ...values);
  return rows.map((row) => ({ ...row, labels: JSON.parse(row.labels), usage: JSON.parse(row.usage) }));
}

function toEvent({ seq, at, type, name, data, value, blob }: EventRow): RunEvent {
  if (blob && value === null)
    throw new PawlError("STORE_DAMAGED", `A stored value is missing from the database (${blob})`);
  const parsed = data === null ? undefined : JSON.parse(data);
  return { seq, at, type, name: name ?? undefined, data: parsed, value: value ?? undefined } as RunEvent;
}

export function* getRun(id: string): Operation<Run> {
  const [run] = yield* selectRuns(`${RUN} WHERE id = ?1`, id);
  if (!run) throw new PawlError("RUN_NOT_FOUND", `There is no run ${id}`);
  return run;
}

export function* runsByPrefix(prefix: string, limit: number): Operation<Run[]> {
  return yield* selectRuns(`${RUN} WHERE id >= ?1 AND id < ?2 ORDER BY id LIMIT ?3`, prefix, `${prefix}~`, limit);
}

export interface RunFilter {
  scope?: string;
  statuses: RunStatus[];
  limit: number;
  offset: number;
}

/** Top-level runs, newest first. */
export function* listRuns({ scope, statuses, limit, offset }: RunFilter): Operation<Run[]> {
  const values = [limit, offset, ...statuses, ...(scope === undefined ? [] : [scope])];
  const marks = statuses.map((_status, index) => `?${index + 3}`);
  const inScope = scope === undefined ? "" : `AND scope = ?${values.length}`;
  const where = `WHERE parent IS NULL AND status IN (${marks}) ${inScope}`;
  return yield* selectRuns(`${RUN} ${where} ORDER BY created_at DESC LIMIT ?1 OFFSET ?2`, ...values);
}

/** A run and all of its descendants. */
export function* getTree(id: string): Operation<Run[]> {
  return yield* selectRuns(`${TREE} ${RUN} WHERE id IN (SELECT id FROM tree) ORDER BY created_at`, id);
}

export function* treeUsage(id: string): Operation<Usage> {
  const rows = yield* query<{ usage: string }>(`${TREE} SELECT usage FROM pawl_runs JOIN tree USING (id)`, id);
  return rows.reduce((total, row) => addUsage(total, JSON.parse(row.usage)), {});
}

export interface FeedRange {
  after: number;
  limit: number;
  /** Whether to load values, which may be large. */
  values: boolean;
}

export function* readEvents(id: string, { after, limit, values }: FeedRange): Operation<RunEvent[]> {
  const sql = `${values ? EVENT_AND_VALUE : EVENT} WHERE run = ?1 AND seq > ?2 ORDER BY seq LIMIT ?3`;
  return (yield* query<EventRow>(sql, id, after, limit)).map(toEvent);
}

/** The event that stopped the run, if it is stopped. */
export function* readOutcome(run: Run, values: boolean): Operation<StopBody | undefined> {
  if (run.outcome === null) return undefined;
  const [event] = yield* readEvents(run.id, { after: run.outcome - 1, limit: 1, values });
  return event as StopBody;
}

export function* getOutcome(id: string): Operation<StopBody | undefined> {
  return yield* readOutcome(yield* getRun(id), true);
}

export function* readBlob(hash: string): Operation<string | undefined> {
  const [row] = yield* query<{ body: string }>("SELECT body FROM pawl_blobs WHERE hash = ?1", hash);
  return row?.body;
}
