import { type Duration, parseDuration, toMs } from "../../base/duration.ts";

/** Converts a wait to milliseconds. Code often computes a wait as a time minus now, so a negative one counts as 0. */
export function timeLeft(duration: Duration): number {
  const magnitude = typeof duration === "number" ? -duration : /^\s*-(.*)/s.exec(duration)?.[1];
  return magnitude !== undefined && parseDuration(magnitude) !== undefined ? 0 : toMs(duration);
}
