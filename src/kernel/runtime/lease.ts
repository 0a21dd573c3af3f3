import { renew } from "../state/owner.ts";
import type { Lease } from "../state/run.ts";
import type { Store } from "../store/store.ts";

/** A renewal may take this long on a busy machine, however short the lease. */
const LEAST_TIMEOUT_MS = 1000;

/** A long lease is renewed this often, so that nearly all of it is left when an outage begins. */
const LONGEST_INTERVAL_MS = 10_000;

/** Keeps a group's leases, and says when they can no longer be counted on. */
export class Renewal {
  readonly #store: Store;
  readonly #leaseMs: number;
  readonly #intervalMs: number;
  #renewedAt = Date.now();
  /** Counted in ticks and not by the clock, so that a process which slept or computed does not give up as it wakes. */
  #waitedMs: number | undefined;

  constructor(store: Store, leaseMs: number) {
    this.#store = store;
    this.#leaseMs = leaseMs;
    this.#intervalMs = Math.min(leaseMs / 3, LONGEST_INTERVAL_MS);
  }

  get left(): number {
    return this.#renewedAt + this.#leaseMs - Date.now();
  }

  /** The store has not answered for so long that the leases are about to pass to others. The last sixth is for steps to end in. */
  get isOverdue(): boolean {
    return (this.#waitedMs ?? 0) > Math.max((this.#leaseMs * 5) / 6 - this.#intervalMs, LEAST_TIMEOUT_MS);
  }

  async tick(ms: number, leases: () => Lease[]): Promise<void> {
    const askedAt = Date.now();
    if (this.#waitedMs !== undefined) this.#waitedMs += ms;
    if (this.#waitedMs !== undefined || Math.abs(askedAt - this.#renewedAt) < this.#intervalMs) return;
    this.#waitedMs = 0;
    await this.#store.write((tx) => renew(tx, leases(), this.#leaseMs));
    this.#waitedMs = undefined;
    this.#renewedAt = askedAt;
  }
}
