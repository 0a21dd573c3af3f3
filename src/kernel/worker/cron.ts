// Computes when a cron expression is next due. The library finds wall-clock times and this file places them in a time
// zone, because the library repeats and drops ticks when daylight saving time starts or ends.
import { messageOf, PawlError } from "../../base/errors.ts";
import type { Schedule } from "../state/schedules.ts";

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;

/** Returns the first tick after a time, on a clock that is `offset` ahead of UTC, or Infinity if there is none. */
type Next = (after: number, offset: number) => number;

/**
 * Returns the first tick after this time, or null if there is none. An expression that names its hours fires once for
 * each: a repeated time fires the first time it comes, and a skipped time fires just after the change. An expression
 * for every hour follows elapsed time, so it fires in both passes of a repeated hour.
 */
export async function nextTick(
  { cron, timezone }: Pick<Schedule, "cron" | "timezone">,
  after: number,
): Promise<number | null> {
  const { Cron, CronPattern } = await import("croner");
  try {
    const line = new Cron(cron, { utcOffset: 0 });
    const offsetAt = offsetsIn(timezone);
    const next: Next = (from, offset) =>
      (line.nextRun(new Date(from + offset))?.getTime() ?? Number.POSITIVE_INFINITY) - offset;
    const isHourly = line.getOnce() === null && new CronPattern(cron).hour.every(Boolean);
    let owed = Number.POSITIVE_INFINITY;
    // The search starts a day back, because a recent clock change may have left ticks to make up or to skip.
    for (let since = after - DAY_MS, from = after; ; ) {
      const offset = offsetAt(since);
      const tick = next(from, offset);
      if (!Number.isFinite(tick)) return Number.isFinite(owed) ? owed : null;
      const change = firstChange(offsetAt, since, tick);
      if (change === undefined) return Math.min(tick, owed);
      const shift = offsetAt(change) - offset;
      if (!isHourly) owed = Math.min(owed, ...makeUps(next, change, offset, shift).filter((time) => time > after));
      since = change;
      from = Math.max(after, change - 1 + (isHourly ? 0 : Math.max(0, -shift)));
    }
  } catch (error) {
    throw new PawlError("SCHEDULE_INVALID", `"${cron}" in ${timezone} is not a schedule: ${messageOf(error)}`, {
      hint: 'Give five fields, such as "0 9 * * MON-FRI", and a time zone such as Europe/Paris.',
    });
  }
}

/**
 * Returns a tick for each time that a clock change skips. They follow the change up to a minute apart, and avoid
 * regular ticks.
 */
function makeUps(next: Next, change: number, offset: number, shift: number): number[] {
  let count = 0;
  for (let time = next(change - 1, offset); time < change + shift; time = next(time, offset)) count++;
  const gap = Math.min(MINUTE_MS, Math.floor(shift / count));
  return Array.from({ length: count }, (_none, index) => {
    const time = change + index * gap;
    return next(time - 1, offset + shift) === time ? time + Math.floor(gap / 2) : time;
  });
}

/** Returns a function that tells how far the zone's clocks are ahead of UTC at a given time. */
function offsetsIn(timeZone: string): (time: number) => number {
  const format = new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  return (time) => {
    const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(format.format(time)) ?? [];
    return (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  };
}

/** Finds the first millisecond up to `until` at which the offset changes. It steps by days, then bisects. */
function firstChange(offsetAt: (time: number) => number, since: number, until: number): number | undefined {
  const offset = offsetAt(since);
  let [same, changed] = [since, since];
  while (offsetAt(changed) === offset) {
    if (changed >= until) return undefined;
    [same, changed] = [changed, Math.min(changed + DAY_MS, until)];
  }
  while (changed - same > 1) {
    const middle = Math.floor((same + changed) / 2);
    if (offsetAt(middle) === offset) same = middle;
    else changed = middle;
  }
  return changed;
}
