import type { Clock } from "../../base/clock.ts";
import { PawlError } from "../../base/errors.ts";
import type { CommitListener } from "../observer.ts";
import type { Operation } from "../state/operation.ts";
import type { Write } from "../state/transaction.ts";
import type { ApplicationWork, Committed, Driver } from "./driver.ts";
import { Watcher } from "./watcher.ts";

interface Queued {
  write: Write<unknown>;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/**
 * Reads and writes through a driver, with group commit: while one transaction is in flight, new writes form the next.
 */
export class Store {
  readonly clock: Clock;
  readonly pollMs: number;
  readonly isShared: boolean;
  readonly watcher: Watcher;
  readonly #driver: Driver;
  readonly #listeners: CommitListener[];
  #queue: Queued[] = [];
  #flushing: Promise<void> | undefined;
  #closed = false;

  constructor(driver: Driver, listeners: CommitListener[] = []) {
    this.#listeners = listeners;
    this.#driver = driver;
    this.clock = driver.clock;
    this.pollMs = driver.pollMs;
    this.isShared = driver.isShared;
    this.watcher = new Watcher(driver);
  }

  get isWriting(): boolean {
    return this.#flushing !== undefined;
  }

  read<Result>(operation: Operation<Result>): Promise<Result> {
    return this.#closed ? Promise.reject(closedError()) : this.#driver.read(operation);
  }

  /** Resolves once the write is durable. */
  write<Result>(write: Write<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.#closed) throw closedError();
      this.#queue.push({ write, resolve: resolve as Queued["resolve"], reject });
      this.#flushing ??= this.#flush();
    });
  }

  async writeWith(work: ApplicationWork): Promise<void> {
    this.#notify(await this.#driver.transactWith(work));
  }

  async createWithin(connection: unknown, write: Write<void>): Promise<void> {
    if (this.#closed) throw closedError();
    const topics = new Set(await this.#driver.createWithin(connection, write));
    this.watcher.notify({ results: [], changes: [], topics });
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    await Promise.all(this.#listeners.map((listener) => listener.close()));
    if (this.#closed) return;
    this.#closed = true;
    await this.#flushing;
    this.watcher.close(closedError());
    await this.#driver.close();
  }

  async #flush(): Promise<void> {
    while (this.#queue.length > 0) {
      // Waiting for the end of this turn of the event loop lets every write that is ready join the batch.
      await new Promise(setImmediate);
      const batch = this.#queue;
      this.#queue = [];
      try {
        this.#settle(batch, await this.#driver.transact(batch.map(({ write }) => write)));
      } catch (error) {
        for (const { reject } of batch) reject(error);
      }
    }
    this.#flushing = undefined;
  }

  #settle(batch: Queued[], committed: Committed): void {
    for (const [index, result] of committed.results.entries()) {
      const { resolve, reject } = batch[index] as Queued;
      if (result.status === "fulfilled") resolve(result.value);
      else reject(result.reason);
    }
    this.#notify(committed);
  }

  #notify(committed: Committed): void {
    for (const listener of this.#listeners) listener.committed(committed.changes);
    this.watcher.notify(committed);
  }
}

export function closedError(): PawlError {
  return new PawlError("STORE_CLOSED", "Pawl has been closed");
}
