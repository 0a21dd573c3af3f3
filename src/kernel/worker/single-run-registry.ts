import type { KernelContext } from "../runtime/context.ts";
import { forgetExpiredWorkers, REGISTRATION_MS, registerSingleRunWorker } from "../state/queues.ts";

/**
 * Records which runs have a single-run worker in this process, so that they are not shown as needing a worker. The
 * record is only for display, so a failed write is ignored here. The run's own writes report the error.
 */
export class SingleRunRegistry {
  readonly #context: KernelContext;
  /** The single-run workers in this process, by run id. */
  readonly #runs = new Map<string, Set<object>>();
  /** The runs that the next commit is to record or forget. */
  #next: { ids: Set<string>; written: Promise<void> } | undefined;
  #renewal: NodeJS.Timeout | undefined;

  constructor(context: KernelContext) {
    this.#context = context;
  }

  /** Registers a worker in the next commit, so the record is durable no later than any write queued after this call. */
  enter(id: string, worker: object): void {
    const workers = this.#runs.get(id) ?? new Set();
    if (workers.size === 0) this.#write(id);
    this.#runs.set(id, workers.add(worker));
    this.#renewal ??= setInterval(() => this.#renew(), REGISTRATION_MS / 3).unref();
  }

  /** Unregisters a worker. Nothing is written for one that never registered. */
  async leave(id: string, worker: object): Promise<void> {
    const workers = this.#runs.get(id);
    if (!workers?.delete(worker) || workers.size > 0) return;
    this.#runs.delete(id);
    if (this.#runs.size === 0) {
      clearInterval(this.#renewal);
      this.#renewal = undefined;
    }
    await this.#write(id);
  }

  #renew(): void {
    for (const id of this.#runs.keys()) this.#write(id);
    // A process that was killed leaves its records behind, so expired ones are removed.
    this.#context.store.write(forgetExpiredWorkers).catch(() => {});
  }

  /** Queues a run's record for writing. All runs in one commit share the same statements. */
  #write(id: string): Promise<void> {
    if (!this.#next) {
      const { store, claimant } = this.#context;
      const ids = new Set<string>();
      const close = (): void => {
        if (this.#next?.ids === ids) this.#next = undefined;
      };
      const writing = store.write((tx) => {
        close();
        const active = [...ids].filter((each) => this.#runs.has(each));
        const left = [...ids].filter((each) => !this.#runs.has(each));
        return registerSingleRunWorker(tx, claimant.owner, active, left);
      });
      this.#next = { ids, written: writing.catch(close) };
    }
    this.#next.ids.add(id);
    return this.#next.written;
  }
}
