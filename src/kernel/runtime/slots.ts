import { Alarm } from "../../base/alarm.ts";
import { Semaphore } from "../../base/semaphore.ts";
import type { Claimant } from "../state/run.ts";
import { type Holder, pausedUntil, takePlace } from "../state/slots.ts";
import { topicOf } from "../state/transaction.ts";
import type { Store } from "../store/store.ts";

const MOST_ASKING = 16;

/** This process's side of the named slots. Only the first few of its steps that wait for a slot ask, in one commit. */
export class Slots {
  readonly #store: Store;
  readonly #claimant: Claimant;
  readonly #lines = new Map<string, { turn: Semaphore; length: number }>();
  /** Pauses that may not have been committed yet. */
  readonly #pauses = new Map<string, number>();

  constructor(store: Store, claimant: Claimant) {
    this.#store = store;
    this.#claimant = claimant;
  }

  /** False when `wanted` turned false before there was a place. */
  async take(slot: { name: string; limit: number }, holder: Holder, wanted: () => boolean): Promise<boolean> {
    const line = this.#lines.get(slot.name) ?? { turn: new Semaphore(Math.min(slot.limit, MOST_ASKING)), length: 0 };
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

  notePause(name: string, until: number): void {
    this.#pauses.set(name, Math.max(until, this.#pauses.get(name) ?? 0));
  }

  /** The end of the slot's pause, if it is paused. */
  async pause(name: string): Promise<number | undefined> {
    const stored = await this.#store.read(pausedUntil(name));
    const until = Math.max(stored, this.#pauses.get(name) ?? 0);
    if (until > this.#store.clock.now()) return until;
    this.#pauses.delete(name);
    return undefined;
  }
}
