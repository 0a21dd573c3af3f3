import { Semaphore } from "../../base/semaphore.ts";
import type { Host } from "../runtime/group.ts";

/** A worker's concurrency. A run that lingers lends its seat, and gets one back ahead of any new run. */
export class Seats {
  readonly #places: Semaphore;
  readonly #onFree: () => void;

  constructor(count: number, onFree: () => void) {
    this.#places = new Semaphore(count);
    this.#onFree = onFree;
  }

  get free(): number {
    return this.#places.free;
  }

  /** Gives how many were free. */
  reserve(atMost: number): number {
    return this.#places.tryAcquire(atMost);
  }

  unreserve(count: number): void {
    for (let index = 0; index < count; index++) this.#places.release();
  }

  /** Gives a reserved seat to a run. */
  occupy(): Pick<Host, "lendSeat" | "takeSeat"> & { leave(): void } {
    let held = true;
    let left = false;
    let returning: Promise<void> | undefined;
    const give = (): void => {
      if (!held) return;
      held = false;
      this.#places.release();
      if (this.free > 0) this.#onFree();
    };
    return {
      lendSeat: give,
      takeSeat: () => {
        held ||= returning === undefined && this.reserve(1) === 1;
        if (held) return undefined;
        returning ??= this.#places.acquire().then(() => {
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
