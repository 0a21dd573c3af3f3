import { Alarm } from "../../base/alarm.ts";
import { Semaphore } from "../../base/semaphore.ts";
import type { Claimant } from "../state/run.ts";
import { type Holder, type Pause, pauseOf, takePlace } from "../state/slots.ts";
import { topicOf } from "../state/transaction.ts";
import type { Store } from "../store/store.ts";

const MAX_POLLING_STEPS = 16;

/**
 * Takes places in named slots for this process. Of the steps that wait for a slot, only the first few poll the store.
 */
export class Slots {
  readonly #store: Store;
  readonly #claimant: Claimant;
  readonly #lines = new Map<string, { turn: Semaphore; length: number }>();
  /** Pauses that may not have been committed yet. */
  readonly #pauses = new Map<string, Pause>();

  constructor(store: Store, claimant: Claimant) {
    this.#store = store;
    this.#claimant = claimant;
  }

  /** Waits for a place in the slot. Returns false if `wanted` returned false first. */
  async take(slot: { name: string; limit: number }, holder: Holder, wanted: () => boolean): Promise<boolean> {
    const line = this.#lines.get(slot.name) ?? {
      turn: new Semaphore(Math.min(slot.limit, MAX_POLLING_STEPS)),
      length: 0,
    };
    this.#lines.set(slot.name, line);
    line.length++;
    await line.turn.acquire();
    const alarm = new Alarm();
    const unwatch = this.#store.watcher.watchTopic(topicOf("slot", slot.name), () => alarm.ring());
    try {
      while (wanted()) {
        if (await this.#store.write((tx) => takePlace(tx, slot, holder, this.#claimant))) return true;
        await alarm.wait(this.#store.pollMs);
      }
      return false;
    } finally {
      unwatch();
      line.turn.release();
      if (--line.length === 0) this.#lines.delete(slot.name);
    }
  }

  /** Makes a pause visible in this process while its commit is in flight. */
  async pausing<Result>(name: string, pause: Pause, commit: Promise<Result>): Promise<Result> {
    if (pause.until >= (this.#pauses.get(name)?.until ?? 0)) this.#pauses.set(name, pause);
    const result = await commit;
    if (this.#pauses.get(name) === pause) this.#pauses.delete(name);
    return result;
  }

  /** Returns the slot's pause, if it is paused. */
  async pause(name: string): Promise<Pause | undefined> {
    const { clock } = this.#store;
    // Uncommitted pauses are checked before the read too, since their commit may finish while the read is in flight.
    const before = this.#pauses.get(name);
    const stored = await this.#store.read(pauseOf(name, clock.now()));
    return [this.#pauses.get(name), before, stored].find((pause) => pause && pause.until > clock.now());
  }
}
