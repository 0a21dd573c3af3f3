import { PawlError } from "../../base/errors.ts";
import type { KernelContext } from "../runtime/context.ts";
import { DEFAULT_QUEUE, prepareRun } from "../runtime/prepare.ts";
import { toFailure } from "../state/errors.ts";
import { checkName } from "../state/names.ts";
import { newRunId } from "../state/run.ts";
import { fire, nextSchedules, SCHEDULES_TOPIC, type Schedule, saveSchedule, type Tick } from "../state/schedules.ts";
import type { WorkflowSpec } from "../workflow.ts";
import { nextTick } from "./cron.ts";

/** The `cron` value of a schedule that is never due, because its creator starts its runs. */
export const ON_DEMAND = "@trigger";

/** Makes the run for a tick. If it returns undefined, the schedule's stored input is used. */
export type MakeTick = (schedule: Schedule) => Promise<Tick | undefined>;

export type ScheduleOptions = Pick<Schedule, "name" | "cron"> &
  Partial<Pick<Schedule, "timezone" | "queue" | "labels">>;

export async function putSchedule(
  { store, clock, values }: KernelContext,
  spec: WorkflowSpec,
  given: unknown,
  options: ScheduleOptions,
): Promise<void> {
  const { workflow, version = null, input = null, labels: own, blobs = [] } = await prepareRun(spec, given, values);
  const { name, cron, timezone = Intl.DateTimeFormat().resolvedOptions().timeZone, queue = DEFAULT_QUEUE } = options;
  checkName("A schedule's name", name);
  checkName("A queue's name", queue);
  const nextAt = cron === ON_DEMAND ? null : await nextTick({ cron, timezone }, clock.now());
  if (nextAt === null && cron !== ON_DEMAND)
    throw new PawlError("SCHEDULE_INVALID", `"${cron}" matches no future time`);
  const schedule = {
    name,
    workflow,
    version,
    queue,
    cron,
    timezone,
    input,
    labels: { ...own, ...options.labels },
    nextAt,
  };
  await store.write((tx) => {
    // The blobs are kept under an id that no run has, so removing runs never removes them.
    for (const text of blobs) tx.keep(SCHEDULES_TOPIC, text);
    return saveSchedule(tx, schedule);
  });
}

/** Fires each due schedule once, however many ticks it missed, and returns the time of the next tick. */
export async function fireSchedules(
  { store, clock }: KernelContext,
  queues: string[],
  kinds: string[],
  makeTick: MakeTick | undefined,
): Promise<number | undefined> {
  for (;;) {
    const schedules = await store.read(nextSchedules(queues, kinds));
    const due = schedules.filter(({ nextAt }) => (nextAt as number) <= clock.now());
    if (due.length === 0) return schedules[0]?.nextAt ?? undefined;
    for (const schedule of due) {
      const stored: Tick = { input: schedule.input ?? undefined, labels: schedule.labels };
      const made = await makeTick?.(schedule).catch((error): Tick => ({ ...stored, error: toFailure(error) }));
      const firing = { id: newRunId(), nextAt: await nextTick(schedule, clock.now()), tick: made ?? stored };
      await store.write((tx) => fire(tx, schedule, firing));
    }
  }
}
