import { Semaphore } from "../../base/semaphore.ts";
import { type Rest, Seat } from "../limits/rest.ts";

// Items in a backoff lend their seats, but only so far: when every item fails, the map must not start them all first.
const OPEN_PER_SEAT = 4;

/**
 * Works on each entry in order, `width` at a time, starting the next as soon as any ends. An entry for which `stop` says
 * so does not start, and what is in flight is awaited. `work` must not reject.
 */
export async function slide<Entry>(
  entries: Iterable<Entry>,
  width: number,
  stop: (entry: Entry) => boolean,
  work: (entry: Entry, rest: Rest) => Promise<unknown>,
): Promise<void> {
  const window = new Semaphore(width);
  const room = new Semaphore(width * OPEN_PER_SEAT);
  const open = new Set<Promise<void>>();
  for (const entry of entries) {
    await room.acquire();
    await window.acquire();
    const seat = new Seat(window);
    if (stop(entry)) {
      seat.leave();
      room.release();
      continue;
    }
    const done = work(entry, (pause) => seat.lend(pause)).then(() => {
      open.delete(done);
      seat.leave();
      room.release();
    });
    open.add(done);
  }
  await Promise.all(open);
}
