import { renew } from "../state/owner.ts";
import type { Lease } from "../state/run.ts";
import type { Store } from "../store/store.ts";

/** A renewal may take this long on a busy machine, however short the lease. */
const LEAST_PATIENCE_MS = 1000;

/** Keeps a group's leases, and says when they can no longer be counted on. */
export class Renewal {
  readonly #store: Store;
  readonly #leaseMs: number;
  #renewedAt = Date.now();
  /** Counted in ticks and not by the clock, so that a process which slept or computed does not give up as it wakes. */
  #waitedMs: number | undefined;

  constructor(store: Store, leaseMs: number) {
    this.#store = store;
    this.#leaseMs = leaseMs;
  }

  get left(): number {
    return this.#renewedAt + this.#leaseMs - Date.now();
  }

  /** The store has not answered for so long that the leases are about to pass to others. */
  get isOverdue(): boolean {
    return (this.#waitedMs ?? 0) > Math.max(this.#leaseMs / 2, LEAST_PATIENCE_MS);
  }

  async tick(ms: number, leases: () => Lease[]): Promise<void> {
    const askedAt = Date.now();
    if (this.#waitedMs !== undefined) this.#waitedMs += ms;
    if (this.#waitedMs !== undefined || Math.abs(askedAt - this.#renewedAt) < this.#leaseMs / 3) return;
    this.#waitedMs = 0;
    await this.#store.write((tx) => renew(tx, leases(), this.#leaseMs));
    this.#waitedMs = undefined;
    this.#renewedAt = askedAt;
  }
}
