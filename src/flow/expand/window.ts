import { Semaphore } from "../../base/semaphore.ts";
import { type Rest, Seat } from "../limits/rest.ts";

// Items in a backoff lend their seats, but only so far: when every item fails, the map must not start them all first.
const OPEN_PER_SEAT = 4;

/** The items of one map that may work at once. */
export class Window {
  readonly #seats: Semaphore;
  readonly #room: Semaphore;

  constructor(width: number) {
    this.#seats = new Semaphore(width);
    this.#room = new Semaphore(width * OPEN_PER_SEAT);
  }

  /** Items are let in in the order in which they ask. */
  async enter(): Promise<{ rest: Rest; leave(): void }> {
    await this.#room.acquire();
    await this.#seats.acquire();
    const seat = new Seat(this.#seats);
    const leave = (): void => {
      seat.leave();
      this.#room.release();
    };
    return { rest: (pause) => seat.lend(pause), leave };
  }
}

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
  const window = new Window(width);
  const open = new Set<Promise<void>>();
  for (const entry of entries) {
    const { rest, leave } = await window.enter();
    if (stop(entry)) {
      leave();
      continue;
    }
    const done = work(entry, rest).then(() => {
      open.delete(done);
      leave();
    });
    open.add(done);
  }
  await Promise.all(open);
}
