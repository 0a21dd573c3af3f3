import { renew } from "../state/owner.ts";
import type { Lease } from "../state/run.ts";
import type { Store } from "../store/store.ts";

/** A renewal may take this long on a busy machine, however short the lease. */
const MIN_TIMEOUT_MS = 1000;

/** Even a long lease is renewed this often, so that nearly all of it is left when an outage begins. */
const MAX_INTERVAL_MS = 10_000;

/** Renews a group's leases, and reports when they are about to expire. */
export class LeaseRenewer {
  readonly #store: Store;
  readonly #leaseMs: number;
  readonly #intervalMs: number;
  #renewedAt = Date.now();
  /**
   * How long the renewal in flight has taken. It is counted in ticks and not by the clock, so that a process that slept
   * or computed does not give up as it wakes.
   */
  #waitedMs: number | undefined;

  constructor(store: Store, leaseMs: number) {
    this.#store = store;
    this.#leaseMs = leaseMs;
    this.#intervalMs = Math.min(leaseMs / 3, MAX_INTERVAL_MS);
  }

  get left(): number {
    return this.#renewedAt + this.#leaseMs - Date.now();
  }

  /**
   * Whether the store has been silent for so long that the leases are about to expire. The last sixth of a lease is
   * left for steps to stop in.
   */
  get isOverdue(): boolean {
    return (this.#waitedMs ?? 0) > Math.max((this.#leaseMs * 5) / 6 - this.#intervalMs, MIN_TIMEOUT_MS);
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
