import type { Semaphore } from "../../base/semaphore.ts";

/** Waits for `pause`, and releases the caller's permit to other work until then. */
export type Rest = (pause: Promise<unknown>) => Promise<void>;

/** An item's permit to work within its map's concurrency limit. */
export class Seat {
  readonly #window: Semaphore;
  #state: "held" | "lent" | "left" = "held";

  constructor(window: Semaphore) {
    this.#window = window;
  }

  async lend(pause: Promise<unknown>): Promise<void> {
    // A child that timed out during a backoff has already released its permit.
    if (this.#state === "held") this.#window.release();
    this.#state = "lent";
    await pause;
    await this.#window.acquire({ first: true });
    if (this.#state === "lent") this.#state = "held";
    else this.#window.release();
  }

  leave(): void {
    if (this.#state === "held") this.#window.release();
    this.#state = "left";
  }
}

/** Detects when every open unit of a child run is waiting, so that the child's own permit can be released. */
export class Pace {
  readonly #restAbove: Rest | undefined;
  #open = 0;
  #resting = 0;
  #wake: (() => void) | undefined;
  #back: Promise<void> | undefined;

  constructor(restAbove?: Rest) {
    this.#restAbove = restAbove;
  }

  async work<Result>(unit: () => Promise<Result>): Promise<Result> {
    this.#open++;
    try {
      await this.#rouse();
      return await unit();
    } finally {
      this.#open--;
      this.#restIfAllDo();
    }
  }

  async rest(pause: Promise<unknown>): Promise<void> {
    this.#resting++;
    this.#restIfAllDo();
    await pause;
    this.#resting--;
    await this.#rouse();
  }

  #restIfAllDo(): void {
    if (this.#wake || this.#resting === 0 || this.#resting < this.#open) return;
    this.#back = this.#restAbove?.(new Promise<void>((wake) => (this.#wake = wake)));
  }

  #rouse(): Promise<void> | undefined {
    this.#wake?.();
    this.#wake = undefined;
    return this.#back;
  }
}
