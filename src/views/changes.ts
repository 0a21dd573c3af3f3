import { setTimeout as sleep } from "node:timers/promises";
import { Alarm } from "../base/alarm.ts";
import type { KernelReader } from "../kernel/index.ts";
import type { WaitOptions } from "./types.ts";

const EVERY_MS = 250;
/** The pause between checks is this multiple of the last check's time, so that watching a huge run does not slow it. */
const PAUSE_FACTOR = 4;
/** Caps the pause, because a check may have been slow only through a database outage. */
const MAX_PAUSE_MS = 4000;

/**
 * Waits for runs to change. It yields at once, and then whenever one of them may have changed, until the signal aborts.
 * The caller checks the runs on each yield, and decides when to stop.
 */
export async function* changes(
  kernel: KernelReader,
  ids: string[],
  { signal, everyMs = EVERY_MS, minPauseMs = 5 }: WaitOptions & { minPauseMs?: number } = {},
): AsyncGenerator<void> {
  yield;
  const alarm = new Alarm();
  const done = new AbortController();
  const follow = async (id: string): Promise<void> => {
    for await (const _ of kernel.follow(id, done.signal)) alarm.ring();
  };
  // Ignore errors here, since the caller's next read fails for the same reason.
  for (const id of ids) follow(id).catch(() => {});
  signal?.addEventListener("abort", () => alarm.ring(), { signal: done.signal });
  try {
    for (let tookMs = 0; !signal?.aborted; ) {
      await sleep(Math.min(MAX_PAUSE_MS, Math.max(minPauseMs, PAUSE_FACTOR * tookMs)), undefined, { signal }).catch(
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
