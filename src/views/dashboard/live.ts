import { setTimeout as sleep } from "node:timers/promises";
import { Alarm } from "../../base/alarm.ts";
import type { Kernel } from "../../kernel/index.ts";
import type { Boards } from "./board.ts";
import type { RunFrame } from "./views.ts";

/** A child's progress and an owner's death leave no event in the feed that is followed. */
const LOOK_AGAIN_MS = 1000;
const LEAST_REST_MS = 100;
/** A look may have been slow only because the database was away. */
const MOST_REST_MS = 4000;
/** Of the time that a look took. Watching a huge run must not slow it down. */
const REST_FACTOR = 4;

/** Tells what changes in some runs, from a cursor for each, until the signal aborts. */
export async function* live(
  kernel: Kernel,
  boards: Boards,
  cursors: Map<string, string | undefined>,
  signal: AbortSignal,
): AsyncGenerator<RunFrame> {
  const alarm = new Alarm();
  const done = new AbortController();
  const follow = async (id: string): Promise<void> => {
    for await (const _ of kernel.follow(id, done.signal)) alarm.ring();
  };
  signal.addEventListener("abort", () => alarm.ring());
  try {
    for (let isFirst = true; !signal.aborted; isFirst = false) {
      const began = performance.now();
      for (const [id, cursor] of cursors) {
        const frame = await boards.look(id, (board) => board.frame(cursor));
        // Whatever ends the following also fails the next look.
        if (isFirst) follow(id).catch(() => {});
        if (!frame) continue;
        cursors.set(id, frame.cursor);
        yield frame;
      }
      const rest = isFirst ? 0 : REST_FACTOR * (performance.now() - began);
      await sleep(Math.min(MOST_REST_MS, Math.max(LEAST_REST_MS, rest)));
      await alarm.wait(LOOK_AGAIN_MS);
    }
  } finally {
    done.abort();
  }
}
