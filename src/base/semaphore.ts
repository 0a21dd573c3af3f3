import TinyQueue from "tinyqueue";

interface Waiter {
  rank: number;
  admit(): void;
}

/** Admits a fixed number of holders at once. The rest wait in order of arrival. */
export class Semaphore {
  #free: number;
  #arrivals = 0;
  readonly #waiting = new TinyQueue<Waiter>([], (a, b) => a.rank - b.rank);

  constructor(size: number) {
    this.#free = size;
  }

  get free(): number {
    return this.#free;
  }

  /** Takes up to `atMost` of the permits that are free now, and returns how many it took. */
  tryAcquire(atMost: number): number {
    const count = Math.min(atMost, this.#free);
    this.#free -= count;
    return count;
  }

  /** With `first`, the caller goes ahead of all who wait without it. */
  async acquire({ first = false } = {}): Promise<void> {
    if (this.#free > 0) this.#free--;
    else
      await new Promise<void>((admit) => this.#waiting.push({ rank: this.#arrivals++ - (first ? 2 ** 50 : 0), admit }));
  }

  /** Runs `work` while holding one permit. */
  async run<Result>(work: () => Promise<Result>): Promise<Result> {
    await this.acquire();
    try {
      return await work();
    } finally {
      this.release();
    }
  }

  release(): void {
    const next = this.#waiting.pop();
    if (next) next.admit();
    else this.#free++;
  }
}
