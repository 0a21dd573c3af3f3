import { type Duration, parseDuration, toMs } from "../../base/duration.ts";

/** The milliseconds of a wait. Code often computes one as a time minus now, so a negative one is a wait that is over. */
export function timeLeft(duration: Duration): number {
  const magnitude = typeof duration === "number" ? -duration : /^\s*-(.*)/s.exec(duration)?.[1];
  return magnitude !== undefined && parseDuration(magnitude) !== undefined ? 0 : toMs(duration);
}
