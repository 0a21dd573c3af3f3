import TinyQueue from "tinyqueue";
import type { Activity } from "./activity.ts";

/**
 * Delivers results to the workflow in the order of the feed, and lets it react to each before the next. This happens
 * both live and on replay, so a race has the same winner every time.
 */
export class Delivery {
  readonly #activity: Activity;
  readonly #ready = new TinyQueue<{ seq: number; go(): void }>([], (a, b) => a.seq - b.seq);
  #closed = false;

  constructor(activity: Activity) {
    this.#activity = activity;
  }

  /** Resolves when it is this event's turn. It never resolves once the execution has ended. */
  turn(seq: number): Promise<void> {
    return new Promise((go) => {
      this.#ready.push({ seq, go });
      this.#activity.enter();
      // Node drains the microtask queue between immediates, so the workflow reacts before the next result is delivered.
      setImmediate(() => {
        const next = this.#ready.pop();
        if (!this.#closed) next?.go();
        this.#activity.leave();
      });
    });
  }

  close(): void {
    this.#closed = true;
  }
}
