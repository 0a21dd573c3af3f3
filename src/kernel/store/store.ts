import type { Operation } from "../state/operation.ts";

/** Makes the operation when its transaction begins, so that it sees the store's time and all that has arrived. */
export type Write<Result> = (now: number) => Operation<Result>;

/** All that a database must provide. Everything that decides what is written is in `state/`. */
export interface Driver {
  read<Result>(operation: Operation<Result>): Promise<Result>;
  /**
   * Runs the writes in one transaction, isolated from every other writer of the same runs. A write that throws is
   * refused alone. An error from the database undoes them all, and rejects.
   */
  transact(writes: Write<unknown>[]): Promise<PromiseSettledResult<unknown>[]>;
  close(): Promise<void>;
}

interface Queued {
  write: Write<unknown>;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** Group commit: one transaction is in flight, and the writes that arrive meanwhile form the next. */
export class Store {
  readonly #driver: Driver;
  #queue: Queued[] = [];
  #flushing: Promise<void> | undefined;

  constructor(driver: Driver) {
    this.#driver = driver;
  }

  read<Result>(operation: Operation<Result>): Promise<Result> {
    return this.#driver.read(operation);
  }

  /** Resolves once the write is durable. */
  write<Result>(write: Write<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#queue.push({ write, resolve: resolve as Queued["resolve"], reject });
      this.#flushing ??= this.#flush();
    });
  }

  async close(): Promise<void> {
    await this.#flushing;
    await this.#driver.close();
  }

  async #flush(): Promise<void> {
    while (this.#queue.length > 0) {
      // The end of this turn of the event loop, by which all that is ready has arrived.
      await new Promise(setImmediate);
      const batch = this.#queue;
      this.#queue = [];
      try {
        const results = await this.#driver.transact(batch.map(({ write }) => write));
        for (const [index, result] of results.entries()) {
          const { resolve, reject } = batch[index] as Queued;
          if (result.status === "fulfilled") resolve(result.value);
          else reject(result.reason);
        }
      } catch (error) {
        for (const { reject } of batch) reject(error);
      }
    }
    this.#flushing = undefined;
  }
}
