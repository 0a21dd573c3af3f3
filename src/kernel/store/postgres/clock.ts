import { type Clock, systemClock } from "../../../base/clock.ts";

export const DATABASE_NOW = "floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint";

const JUMP_MS = 100;

/** The database's time, without asking each time: this machine's, corrected by the database's latest answers. */
export class DatabaseClock implements Clock {
  readonly after = systemClock.after;
  #offset = 0;
  #setting = 0;

  /** This machine has slept, or its clock has been set, since the last answer. Only the database can tell which. */
  get isInDoubt(): boolean {
    return Math.abs(setting() - this.#setting) > JUMP_MS;
  }

  now(): number {
    return Date.now() + this.#offset;
  }

  /**
   * Gives the function that takes the database's answer, which it gave at some moment from now. The correction moves only
   * as far as that demands. If this machine's clock jumps meanwhile, the doubt remains.
   */
  ask(): (time: number) => void {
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
