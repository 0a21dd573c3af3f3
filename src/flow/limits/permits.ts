import type { Semaphore } from "../../base/semaphore.ts";

/** Waits for `pause`, and releases the caller's permit to other work until then. */
export type ReleaseWhile = (pause: Promise<unknown>) => Promise<void>;

/** An item's permit to work within its map's concurrency limit. */
export class Permit {
  readonly #window: Semaphore;
  #state: "held" | "released" | "left" = "held";

  constructor(window: Semaphore) {
    this.#window = window;
  }

  async releaseWhile(pause: Promise<unknown>): Promise<void> {
    // A child that timed out during a backoff has already released its permit.
    if (this.#state === "held") this.#window.release();
    this.#state = "released";
    await pause;
    await this.#window.acquire({ first: true });
    if (this.#state === "released") this.#state = "held";
    else this.#window.release();
  }

  leave(): void {
    if (this.#state === "held") this.#window.release();
    this.#state = "left";
  }
}

/** Detects when every open unit of a child run is waiting, so that the child's own permit can be released. */
export class IdleTracker {
  readonly #releaseParent: ReleaseWhile | undefined;
  #open = 0;
  #waiting = 0;
  #wake: (() => void) | undefined;
  #reacquired: Promise<void> | undefined;

  constructor(releaseParent?: ReleaseWhile) {
    this.#releaseParent = releaseParent;
  }

  async work<Result>(unit: () => Promise<Result>): Promise<Result> {
    this.#open++;
    try {
      await this.#reacquire();
      return await unit();
    } finally {
      this.#open--;
      this.#releaseIfIdle();
    }
  }

  async releaseWhile(pause: Promise<unknown>): Promise<void> {
    this.#waiting++;
    this.#releaseIfIdle();
    await pause;
    this.#waiting--;
    await this.#reacquire();
  }

  #releaseIfIdle(): void {
    if (this.#wake || this.#waiting === 0 || this.#waiting < this.#open) return;
    this.#reacquired = this.#releaseParent?.(new Promise<void>((wake) => (this.#wake = wake)));
  }

  #reacquire(): Promise<void> | undefined {
    this.#wake?.();
    this.#wake = undefined;
    return this.#reacquired;
  }
}
