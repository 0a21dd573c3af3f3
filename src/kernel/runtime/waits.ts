import type { Clock } from "../../base/clock.ts";
import type { Activity } from "./activity.ts";

/** What a run is waiting for. With `until` alone it is a timer. */
export interface Wait {
  until?: number;
  signal?: string;
  child?: string;
  /** The child's queue, unless the child runs in this process. */
  queue?: string;
}

interface OpenWait {
  wait: Wait;
  end(woken: boolean): void;
  cancelTimer?(): void;
}

/** The open waits of one execution. Each is a pending promise, so other branches of the workflow keep running. */
export class Waits {
  readonly #clock: Clock;
  readonly #activity: Activity;
  readonly #open = new Set<OpenWait>();
  #closed = false;

  constructor(clock: Clock, activity: Activity) {
    this.#clock = clock;
    this.#activity = activity;
  }

  get size(): number {
    return this.#open.size;
  }

  list(): Wait[] {
    return Array.from(this.#open, ({ wait }) => wait);
  }

  /**
   * Opens a wait. `woken` resolves to true on a wake-up and false at the deadline, and never once the execution has
   * ended.
   */
  open(wait: Wait): { woken: Promise<boolean>; close(): void } {
    const entry: OpenWait = { wait, end: () => {} };
    const woken = new Promise<boolean>((resolve) => {
      entry.end = resolve;
    });
    if (this.#closed) return { woken, close() {} };
    if (Number(wait.until) <= this.#clock.now()) entry.end(false);
    else {
      this.#open.add(entry);
      this.#arm(entry);
      this.#activity.checkSoon();
    }
    return { woken, close: () => this.#remove(entry) };
  }

  wake(kind: "signal" | "child", name: string): void {
    for (const entry of this.#open) if (entry.wait[kind] === name && this.#remove(entry)) entry.end(true);
  }

  closeAll(): void {
    this.#closed = true;
    for (const entry of this.#open) this.#remove(entry);
  }

  #arm(entry: OpenWait): void {
    const clock = this.#clock;
    const { until } = entry.wait;
    if (until === undefined) return;
    entry.cancelTimer = clock.after(until - clock.now(), () =>
      this.#activity.unlessParked(() => {
        // A timer may fire a little early, and the database's clock may have been corrected.
        if (until > clock.now() && this.#open.has(entry)) this.#arm(entry);
        else if (this.#remove(entry)) entry.end(false);
      }),
    );
  }

  #remove(entry: OpenWait): boolean {
    entry.cancelTimer?.();
    return this.#open.delete(entry);
  }
}
