import type { Clock } from "../../base/clock.ts";
import type { Host } from "../runtime/host.ts";

/** A timer this near is not worth parking for. */
const NEAR_MS = 50;
const SHORT_FEED = 200;
const LONGEST_MS = 30_000;
/** A run with the label `sticky` is costly to move, so it stays this long after each piece of news from its queued children. */
const STICKY_MS = 3_600_000;

/** A parked run costs nothing, but waking it replays its feed. So the longer the feed, the longer it stays. */
export function lingerBriefly(clock: Clock, isSticky = false): Host["linger"] {
  return ({ wakeAt, events, waits }) => {
    if (isSticky && waits.some(({ queue }) => queue !== undefined)) return STICKY_MS;
    if (events > SHORT_FEED) return Math.min(events, LONGEST_MS);
    return wakeAt !== null && wakeAt - clock.now() < NEAR_MS ? 2 * NEAR_MS : 0;
  };
}
