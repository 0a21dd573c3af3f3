import { Semaphore } from "../../base/semaphore.ts";
import { Permit, type ReleaseWhile } from "../limits/permits.ts";

// Items in a backoff release their permits. This bounds the open items, so a map whose items all fail does not start
// them all.
const OPEN_PER_PERMIT = 4;

/** Limits how many items of one map work at once. */
export class Window {
  readonly #permits: Semaphore;
  readonly #open: Semaphore;

  constructor(concurrency: number) {
    this.#permits = new Semaphore(concurrency);
    this.#open = new Semaphore(concurrency * OPEN_PER_PERMIT);
  }

  /** Waits for a permit. Items are admitted in the order in which they ask. */
  async enter(): Promise<{ releaseWhile: ReleaseWhile; leave(): void }> {
    await this.#open.acquire();
    await this.#permits.acquire();
    const permit = new Permit(this.#permits);
    const leave = (): void => {
      permit.leave();
      this.#open.release();
    };
    return { releaseWhile: (pause) => permit.releaseWhile(pause), leave };
  }
}

/**
 * Processes the entries in order, `concurrency` at a time, and resolves when all have ended. An entry is skipped if
 * `stop` returns true for it. `work` must not reject.
 */
export async function forEachConcurrently<Entry>(
  entries: Iterable<Entry>,
  concurrency: number,
  stop: (entry: Entry) => boolean,
  work: (entry: Entry, releaseWhile: ReleaseWhile) => Promise<unknown>,
): Promise<void> {
  const window = new Window(concurrency);
  const open = new Set<Promise<void>>();
  for (const entry of entries) {
    const { releaseWhile, leave } = await window.enter();
    if (stop(entry)) {
      leave();
      continue;
    }
    const done = work(entry, releaseWhile).then(() => {
      open.delete(done);
      leave();
    });
    open.add(done);
  }
  await Promise.all(open);
}
