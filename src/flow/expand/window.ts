import { Semaphore } from "../../base/semaphore.ts";
import { type Rest, Seat } from "../limits/rest.ts";

// Items in a backoff release their permits. This bounds the open items, so a map whose items all fail does not start
// them all.
const OPEN_PER_SEAT = 4;

/** Limits how many items of one map work at once. */
export class Window {
  readonly #seats: Semaphore;
  readonly #room: Semaphore;

  constructor(width: number) {
    this.#seats = new Semaphore(width);
    this.#room = new Semaphore(width * OPEN_PER_SEAT);
  }

  /** Waits for a permit. Items are admitted in the order in which they ask. */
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
 * Processes the entries in order, `concurrency` at a time, and resolves when all have ended. An entry is skipped if
 * `stop` returns true for it. `work` must not reject.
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
