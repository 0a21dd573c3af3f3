import type { JsonObject } from "../../base/json.ts";
import { create, type NewRun, stop } from "./commands.ts";
import type { Failure } from "./events.ts";
import { type Operation, query } from "./operation.ts";
import { isStopped, WORKFLOW_KEY } from "./run.ts";
import type { Transaction } from "./transaction.ts";

export interface Schedule {
  name: string;
  workflow: string;
  version: string | null;
  queue: string;
  cron: string;
  timezone: string;
  /** The serialized input of each run. */
  input: string | null;
  /** A few small facts, for the use of whoever made the schedule. */
  labels: JsonObject;
  /** The time of the next tick, or null if there is none. */
  nextAt: number | null;
  lastRun: string | null;
}

export const SCHEDULES_TOPIC = "schedules";

const SCHEDULE = `SELECT name, workflow, version, queue, cron, timezone, input, labels, next_at AS "nextAt",
  last_run AS "lastRun" FROM pawl_schedules`;

type Row = Omit<Schedule, "labels"> & { labels: string };

function toSchedule(row: Row): Schedule {
  return { ...row, labels: JSON.parse(row.labels) };
}

/**
 * Saves a schedule. If its times are unchanged the next tick is kept, so a program may save it at each start and still
 * catch up on a missed tick.
 */
export function* saveSchedule(tx: Transaction, schedule: Omit<Schedule, "lastRun">): Operation<void> {
  tx.topics.add(SCHEDULES_TOPIC);
  const { name, workflow, version, queue, cron, timezone, input, labels, nextAt } = schedule;
  yield* query(
    `INSERT INTO pawl_schedules (name, workflow, version, queue, cron, timezone, input, labels, next_at)
     VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
     ON CONFLICT (name) DO UPDATE SET workflow = $2, version = $3, queue = $4, cron = $5, timezone = $6, input = $7,
       labels = $8, next_at = CASE WHEN pawl_schedules.cron = $5 AND pawl_schedules.timezone = $6
         THEN pawl_schedules.next_at ELSE $9 END`,
    ...[name, workflow, version, queue, cron, timezone, input, JSON.stringify(labels), nextAt],
  );
}

export function* removeSchedule(name: string): Operation<boolean> {
  return (yield* query("DELETE FROM pawl_schedules WHERE name = $1 RETURNING name", name)).length > 0;
}

export function* listSchedules(): Operation<Schedule[]> {
  return (yield* query<Row>(`${SCHEDULE} ORDER BY name`)).map(toSchedule);
}

/** Returns the schedules that a worker can serve, soonest first. */
export function* nextSchedules(queues: string[], kinds: string[]): Operation<Schedule[]> {
  const where = `WHERE next_at IS NOT NULL AND queue = ANY($1) AND ${WORKFLOW_KEY} = ANY($2)`;
  return (yield* query<Row>(`${SCHEDULE} ${where} ORDER BY next_at LIMIT 20`, queues, kinds)).map(toSchedule);
}

/**
 * The run for one tick. If it could not be prepared, `error` is set and it is stored as failed, so that someone
 * notices.
 */
export type Tick = Omit<NewRun, "id" | "workflow" | "version" | "queue"> & { error?: Failure };

/**
 * Advances a due schedule to `nextAt`, and starts a run unless the previous one is still going. If several workers saw
 * the same tick, only the first one's update matches the row.
 */
export function* fire(
  tx: Transaction,
  schedule: Schedule,
  { id, nextAt, tick }: { id: string; nextAt: number | null; tick: Tick },
): Operation<void> {
  const { name, workflow, version, queue } = schedule;
  const [row] = yield* query<Pick<Schedule, "lastRun">>(
    `UPDATE pawl_schedules SET next_at = $3 WHERE name = $1 AND next_at = $2 RETURNING last_run AS "lastRun"`,
    ...[name, schedule.nextAt, nextAt],
  );
  if (!row) return;
  const last = row.lastRun === null ? undefined : yield* tx.find(row.lastRun);
  if (last && !isStopped(last.status)) return;
  const run = create(tx, { ...tick, id, workflow, version, queue });
  if (tick.error) stop(tx, run, { type: "run.failed", data: { error: tick.error, reopen: [] } });
  yield* query("UPDATE pawl_schedules SET last_run = $2 WHERE name = $1", name, id);
}
