import type { Host } from "../runtime/group.ts";

/** A worker's concurrency. A run that lingers lends its seat, and gets one back ahead of any new run. */
export class Seats {
  #free: number;
  readonly #returning: (() => void)[] = [];
  readonly #onFree: () => void;

  constructor(count: number, onFree: () => void) {
    this.#free = count;
    this.#onFree = onFree;
  }

  get free(): number {
    return this.#free;
  }

  /** Gives how many were free. */
  reserve(atMost: number): number {
    const count = Math.min(atMost, this.#free);
    this.#free -= count;
    return count;
  }

  unreserve(count: number): void {
    for (let index = 0; index < count; index++) this.#pass();
  }

  /** Gives a reserved seat to a run. */
  occupy(): Pick<Host, "lendSeat" | "takeSeat"> & { leave(): void } {
    let held = true;
    let left = false;
    let returning: Promise<void> | undefined;
    const give = (): void => {
      if (held && this.#pass()) this.#onFree();
      held = false;
    };
    return {
      lendSeat: give,
      takeSeat: () => {
        held ||= returning === undefined && this.reserve(1) === 1;
        if (held) return undefined;
        returning ??= new Promise((seated) =>
          this.#returning.push(() => {
            [held, returning] = [true, undefined];
            if (left) give();
            seated();
          }),
        );
        return returning;
      },
      leave() {
        left = true;
        give();
      },
    };
  }

  /** True when no run was waiting for it. */
  #pass(): boolean {
    const next = this.#returning.shift();
    if (next) next();
    else this.#free++;
    return !next;
  }
}
