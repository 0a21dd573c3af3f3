import { Semaphore } from "../../base/semaphore.ts";
import type { GroupHost } from "../runtime/host.ts";

/**
 * Limits how many runs a worker executes at once. An idle run lends its permit, and gets one back ahead of any new run.
 */
export class Permits {
  readonly #semaphore: Semaphore;
  readonly #onFree: () => void;

  constructor(count: number, onFree: () => void) {
    this.#semaphore = new Semaphore(count);
    this.#onFree = onFree;
  }

  get free(): number {
    return this.#semaphore.free;
  }

  /** Reserves up to this many free permits, and returns how many it got. */
  reserve(atMost: number): number {
    return this.#semaphore.tryAcquire(atMost);
  }

  unreserve(count: number): void {
    for (let index = 0; index < count; index++) this.#semaphore.release();
  }

  /** Gives a reserved permit to a run. */
  occupy(): Pick<GroupHost, "lendPermit" | "takePermit"> & { leave(): void } {
    let held = true;
    let left = false;
    let returning: Promise<void> | undefined;
    const give = (): void => {
      if (!held) return;
      held = false;
      this.#semaphore.release();
      if (this.free > 0) this.#onFree();
    };
    return {
      lendPermit: give,
      takePermit: () => {
        held ||= returning === undefined && this.reserve(1) === 1;
        if (held) return undefined;
        returning ??= this.#semaphore.acquire().then(() => {
          [held, returning] = [true, undefined];
          if (left) give();
        });
        return returning;
      },
      leave() {
        left = true;
        give();
      },
    };
  }
}
