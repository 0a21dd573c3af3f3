import { type Clock, systemClock } from "../../../base/clock.ts";

export const DATABASE_NOW = "floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint";

const JUMP_MS = 100;

/** Estimates the database's time without a query, from this machine's clock and the database's latest replies. */
export class DatabaseClock implements Clock {
  readonly after = systemClock.after;
  #offset = 0;
  #setting = 0;

  /** Whether this machine has slept or had its clock set since the last reply. Only the database can tell which. */
  get isInDoubt(): boolean {
    return Math.abs(setting() - this.#setting) > JUMP_MS;
  }

  now(): number {
    return Date.now() + this.#offset;
  }

  /**
   * Starts a time sample, and returns the function that takes the database's reply. The offset moves only as far as
   * that reply requires. If this machine's clock jumps meanwhile, `isInDoubt` stays true.
   */
  startSample(): (time: number) => void {
    const [askedAt, before] = [Date.now(), setting()];
    return (time) => {
      this.#offset = Math.min(Math.max(this.#offset, time - Date.now()), time - askedAt);
      this.#setting = before;
    };
  }
}

function setting(): number {
  return Date.now() - performance.now();
}
