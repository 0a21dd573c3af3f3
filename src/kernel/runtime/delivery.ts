import TinyQueue from "tinyqueue";
import type { Activity } from "./activity.ts";

/**
 * Gives results to the workflow in the order of the feed, and lets it react to each before the next. Doing so both live
 * and on replay is what gives a race the same winner every time.
 */
export class Delivery {
  readonly #activity: Activity;
  readonly #ready = new TinyQueue<{ seq: number; go(): void }>([], (a, b) => a.seq - b.seq);
  #closed = false;

  constructor(activity: Activity) {
    this.#activity = activity;
  }

  /** Resolves when it is this event's turn, and never once the execution has ended. */
  turn(seq: number): Promise<void> {
    return new Promise((go) => {
      this.#ready.push({ seq, go });
      this.#activity.enter();
      // Node settles every promise that it can between one immediate and the next.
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
