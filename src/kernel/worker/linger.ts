import type { Clock } from "../../base/clock.ts";
import type { GroupHost } from "../runtime/host.ts";

/** A run is not parked if its next timer is this close. */
const NEAR_MS = 50;
const SHORT_FEED = 200;
const MAX_LINGER_MS = 30_000;
/**
 * A run with the label `sticky` is costly to move, so it stays in its process this long while it waits for queued
 * children.
 */
const STICKY_MS = 3_600_000;

/**
 * Decides how long an idle run stays in its process. Waking a parked run replays its feed, so a longer feed stays
 * longer.
 */
export function lingerBriefly(clock: Clock, isSticky = false): GroupHost["linger"] {
  return ({ wakeAt, events, waits }) => {
    if (isSticky && waits.some(({ queue }) => queue !== undefined)) return STICKY_MS;
    if (events > SHORT_FEED) return Math.min(events, MAX_LINGER_MS);
    return wakeAt !== null && wakeAt - clock.now() < NEAR_MS ? 2 * NEAR_MS : 0;
  };
}
