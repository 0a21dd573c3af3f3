import { setTimeout as sleep } from "node:timers/promises";
import { Alarm } from "../base/alarm.ts";
import type { KernelReader } from "../kernel/index.ts";
import type { WaitOptions } from "./types.ts";

const EVERY_MS = 250;
/** Of the time that a look took. Watching a huge run must not slow it down. */
const REST_FACTOR = 4;
/** A look may have been slow only because the database was away. */
const MOST_REST_MS = 4000;

/**
 * The one way to wait for runs. It yields at once, and then whenever one of them may have changed, until the signal
 * aborts. The caller looks at each turn, and decides whether it has seen enough.
 */
export async function* changes(
  records: KernelReader,
  ids: string[],
  { signal, everyMs = EVERY_MS, leastRestMs = 5 }: WaitOptions & { leastRestMs?: number } = {},
): AsyncGenerator<void> {
  yield;
  const alarm = new Alarm();
  const done = new AbortController();
  const follow = async (id: string): Promise<void> => {
    for await (const _ of records.follow(id, done.signal)) alarm.ring();
  };
  // Whatever ends the following also fails the caller's next look.
  for (const id of ids) follow(id).catch(() => {});
  signal?.addEventListener("abort", () => alarm.ring(), { signal: done.signal });
  try {
    for (let tookMs = 0; !signal?.aborted; ) {
      await sleep(Math.min(MOST_REST_MS, Math.max(leastRestMs, REST_FACTOR * tookMs)), undefined, { signal }).catch(
        () => {},
      );
      if (!signal?.aborted) await alarm.wait(everyMs);
      if (signal?.aborted) return;
      const began = performance.now();
      yield;
      tookMs = performance.now() - began;
    }
  } finally {
    done.abort();
  }
}
