import type { Run } from "../state/run.ts";
import type { Change } from "../state/transaction.ts";

const MAX_PARKED = 1000;

/** Caches the runs that this process holds or recently parked, so that its next write to them needs no read. */
export class RunCache {
  readonly runs = new Map<string, Run>();
  readonly #owner: string | undefined;
  /** The ids of the cached runs that are parked, oldest first. */
  readonly #parked = new Set<string>();

  constructor(owner: string | undefined) {
    this.#owner = owner;
  }

  /** Evicts runs before they are saved, because a failed save may mean that they were stale. */
  forget(changes: Change[]): void {
    for (const { run } of changes) this.#forget(run.id);
  }

  keep(changes: Change[]): void {
    for (const { run } of changes) {
      if (run.status === "waiting") this.#parked.add(run.id);
      if (run.status === "waiting" || run.owner === this.#owner) this.runs.set(run.id, run);
    }
    for (const id of this.#parked) {
      if (this.#parked.size <= MAX_PARKED) break;
      this.#forget(id);
    }
  }

  #forget(id: string): void {
    this.runs.delete(id);
    this.#parked.delete(id);
  }
}
