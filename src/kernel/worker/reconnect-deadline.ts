import type { Claimant } from "../state/run.ts";

const GRACE_MS = 2000;
const SILENCE_MS = 1500;

/**
 * Gives other owners time to reconnect before their runs are taken. After a laptop has slept or a database has been down,
 * every lease has expired though no owner is at fault. So this process treats a lease as expired only once it has itself
 * been connected for long enough that the owner could have renewed it.
 */
export class ReconnectDeadline {
  #since = 0;
  #last = 0;

  /** Notes that the store has just answered. */
  noteReply(): void {
    const now = Date.now();
    if (Math.abs(now - this.#last) > SILENCE_MS) this.#since = now;
    this.#last = now;
  }

  /** Returns a claimant that assumes an owner is alive, where it cannot tell, until the deadline has passed. */
  applyTo(claimant: Claimant): Claimant {
    const isSure = (): boolean => this.#last - this.#since >= GRACE_MS && Date.now() - this.#last <= SILENCE_MS;
    return { ...claimant, isOwnerAlive: (run) => claimant.isOwnerAlive(run) ?? (isSure() ? undefined : true) };
  }
}
