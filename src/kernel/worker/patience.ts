import type { Claimant } from "../state/run.ts";

const GRACE_MS = 2000;
const SILENCE_MS = 1500;

/**
 * After a laptop has slept or a database has been away, every lease has run out though no owner is at fault. So a
 * lease counts as over only for a process that has itself been in touch for long enough that the owner could renew it.
 */
export class Patience {
  #since = 0;
  #last = 0;

  /** The store has just answered. */
  heard(): void {
    const now = Date.now();
    if (Math.abs(now - this.#last) > SILENCE_MS) this.#since = now;
    this.#last = now;
  }

  over(claimant: Claimant): Claimant {
    const isSure = (): boolean => this.#last - this.#since >= GRACE_MS && Date.now() - this.#last <= SILENCE_MS;
    return { ...claimant, sees: (run) => claimant.sees(run) ?? (isSure() ? undefined : true) };
  }
}
