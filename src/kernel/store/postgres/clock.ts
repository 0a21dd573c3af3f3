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

  /** The database said `time` at some moment since `askedAt`. The correction moves only as far as that demands. */
  observe(time: number, askedAt: number): void {
    this.#offset = Math.min(Math.max(this.#offset, time - Date.now()), time - askedAt);
    this.#setting = setting();
  }
}

function setting(): number {
  return Date.now() - performance.now();
}
