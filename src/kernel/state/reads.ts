import { PawlError } from "../../base/errors.ts";
import type { RunEvent, StopBody } from "./events.ts";
import { type Operation, query, type Value } from "./operation.ts";
import { IN_PARTS, type PartList } from "./parts.ts";
import {
  checkBlob,
  damaged,
  EVENT_COLUMNS,
  type EventRow,
  intact,
  type ReadEventRow,
  RUN_COLUMNS,
  RUN_FIELDS,
  type RunRow,
  toEvent,
  toRun,
} from "./rows.ts";
import { isStopped, type Run } from "./run.ts";

const RUN = `SELECT ${RUN_FIELDS.map((field) => `${RUN_COLUMNS[field]} AS "${field}"`).join(", ")} FROM pawl_runs`;

const EVENT = `SELECT ${EVENT_COLUMNS} FROM pawl_events`;

const EVENT_AND_VALUE = `SELECT ${EVENT_COLUMNS}, (SELECT body FROM pawl_blobs WHERE hash = blob) AS body FROM pawl_events`;

/** Selects runs with `rest` after the table's name. The result includes damaged runs, which must not be executed. */
export function* browseRuns(rest: string, ...values: Value[]): Operation<Run[]> {
  return (yield* query<RunRow>(`${RUN} ${rest}`, ...values)).map(toRun);
}

/** Like `browseRuns`, but throws on a damaged run. */
export function* selectRuns(rest: string, ...values: Value[]): Operation<Run[]> {
  return (yield* browseRuns(rest, ...values)).map(intact);
}

export function* findRun(id: string): Operation<Run | undefined> {
  // The database would refuse such an id, and fail every other write in the same commit.
  if (typeof id !== "string" || id.includes("\0")) return undefined;
  return (yield* selectRuns("WHERE id = $1", id))[0];
}

export function runNotFound(id: string): never {
  throw new PawlError("RUN_NOT_FOUND", `There is no run ${id}`, {
    hint: "It may have been removed, or be in another database. `pawl doctor` checks this one for damage.",
  });
}

export function* getRun(id: string): Operation<Run> {
  return (yield* findRun(id)) ?? runNotFound(id);
}

/** Returns the watched runs that `isChanged` accepts. Only those are read in full. */
export function* changedRuns(
  watched: string[],
  isChanged: (run: Pick<Run, "id" | "revision" | "status">) => boolean,
): Operation<Run[]> {
  const rows = yield* query<Run>("SELECT id, revision, status FROM pawl_runs WHERE id = ANY($1)", watched);
  const ids = rows.filter(isChanged).map(({ id }) => id);
  return ids.length === 0 ? [] : yield* selectRuns("WHERE id = ANY($1)", ids);
}

export function* runsByPrefix(prefix: string, limit: number): Operation<Run[]> {
  return yield* browseRuns("WHERE id >= $1 AND id < $2 ORDER BY id LIMIT $3", prefix, `${prefix}~`, limit);
}

export interface FeedRange {
  after: number;
  limit: number;
  /** Whether to load values, which may be large. */
  values: boolean;
}

export function* readEvents(id: string, { after, limit, values }: FeedRange): Operation<RunEvent[]> {
  const sql = `${values ? EVENT_AND_VALUE : EVENT} WHERE run = $1 AND seq > $2 AND seq <= $3 ORDER BY seq`;
  const events: RunEvent[] = [];
  for (const row of yield* query<ReadEventRow>(sql, id, after, after + limit)) {
    const event = toEvent(row, after + events.length + 1);
    if (values && row.blob === IN_PARTS) event.value = yield* joinParts(row);
    events.push(event);
  }
  return events;
}

function* joinParts(row: EventRow): Operation<string> {
  return yield* readParts(row, (JSON.parse(row.value as string) as PartList).hashes);
}

/** If an event's value is stored in parts, returns its row and the hashes of the parts. */
export function* findParts(id: string, seq: number): Operation<{ row: EventRow; hashes: string[] } | undefined> {
  const [row] = yield* query<EventRow>(`${EVENT} WHERE run = $1 AND seq = $2 AND blob = '${IN_PARTS}'`, id, seq);
  return row && toEvent(row, seq) && { row, hashes: (JSON.parse(row.value as string) as PartList).hashes };
}

/** Reads and joins these parts of an event's value. */
export function* readParts(row: EventRow, hashes: string[]): Operation<string> {
  const sql = "SELECT hash, body FROM pawl_blobs WHERE hash = ANY($1)";
  const blobs = yield* query<{ hash: string; body: string }>(sql, hashes);
  const bodies = new Map(blobs.map(({ hash, body }) => [hash, body]));
  return hashes.map((hash) => checkBlob(row, hash, bodies.get(hash))).join("");
}

/** Reads events that are known to have been written, so a missing one means that the run is damaged. */
export function* readKnownEvents(id: string, range: FeedRange): Operation<RunEvent[]> {
  const events = yield* readEvents(id, range);
  if (events.length < range.limit) throw damaged(id, `its event ${range.after + events.length + 1} is missing`);
  return events;
}

export function* readValue(id: string, seq: number): Operation<string | undefined> {
  const [event] = yield* readEvents(id, { after: seq - 1, limit: 1, values: true });
  return event ? event.value : yield* missing(id, `its event ${seq}`);
}

/** Returns the size of an event's value. Both databases know the length of a text without reading it. */
export function* valueBytes(id: string, seq: number): Operation<number> {
  const sql = `SELECT coalesce(octet_length(value), (SELECT octet_length(body) FROM pawl_blobs WHERE hash = blob), 0) AS bytes,
    CASE blob WHEN '${IN_PARTS}' THEN value END AS parts FROM pawl_events WHERE run = $1 AND seq = $2`;
  const rows = yield* query<{ bytes: number; parts: string | null }>(sql, id, seq);
  return rows.reduce((sum, { bytes, parts }) => sum + (parts ? (JSON.parse(parts) as PartList).bytes : bytes), 0);
}

function* missing(id: string, what: string): Operation<never> {
  // The run may have been removed during the read, which is not damage.
  yield* getRun(id);
  throw damaged(id, `${what} is missing`);
}

/** Reads the whole feeds of several runs in one statement. */
export function* readFeeds(ids: string[]): Operation<Map<string, RunEvent[]>> {
  const feeds = new Map(ids.map((id): [string, RunEvent[]] => [id, []]));
  for (const row of yield* query<ReadEventRow>(`${EVENT_AND_VALUE} WHERE run = ANY($1) ORDER BY run, seq`, ids)) {
    const feed = feeds.get(row.run) as RunEvent[];
    const event = toEvent(row, feed.length + 1);
    if (row.blob === IN_PARTS) event.value = yield* joinParts(row);
    feed.push(event);
  }
  return feeds;
}

/** Returns the event that stopped the run, if it is stopped. */
export function* readOutcome(run: Run, values: boolean): Operation<StopBody | undefined> {
  if (!isStopped(run.status)) return undefined;
  const [event] = yield* readEvents(run.id, { after: Number(run.outcome) - 1, limit: 1, values });
  return event?.type === `run.${run.status}` ? (event as StopBody) : yield* missing(run.id, "the record of its end");
}

export function* getOutcome(id: string): Operation<StopBody | undefined> {
  return yield* readOutcome(yield* getRun(id), true);
}

export function* readBlob(hash: string): Operation<string | undefined> {
  const [row] = yield* query<{ body: string }>("SELECT body FROM pawl_blobs WHERE hash = $1", hash);
  return row && String(row.body);
}
