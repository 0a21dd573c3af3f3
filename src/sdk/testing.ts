// What `import … from "pawl/testing"` gives.
import TinyQueue from "tinyqueue";
import type { Clock } from "../base/clock.ts";
import { type Duration, toMs } from "../base/duration.ts";
import type { Kernel } from "../kernel/index.ts";
import { checkKeys } from "./options.ts";
import { Pawl } from "./pawl.ts";
import type { OpenOptions } from "./types.ts";

export interface TestOptions extends Pick<OpenOptions, "workflows" | "serializer"> {
  /** Where the clock starts. Default: the real time. */
  now?: Date;
  /** Those that its worker serves. Default `["default"]`. */
  queues?: string[];
  /** For how much real time the clock waits for a step in flight before it moves on regardless. Default 1s. */
  patience?: Duration;
}

export interface TestClock {
  now(): Date;
  /** Fires each timer on the way, and lets the runs react to it before the next. */
  advance(duration: Duration): Promise<void>;
}

export interface TestEngine {
  /** With a worker already running. */
  pawl: Pawl;
  clock: TestClock;
  /** Resolves when every run has stopped or waits for time or a signal. */
  settle(): Promise<void>;
  close(): Promise<void>;
}

/** A step's next move comes within this many turns of the event loop. */
const QUIET_TURNS = 5;

/** No other process can reach the database, and a lease that ran out would be one more timer for the clock to stop at. */
const ALONE = { owner: "test", leaseMs: toMs("10000 years"), isOwnerAlive: () => true };

class ManualClock implements Clock {
  #now: number;
  #made = 0;
  readonly #timers = new TinyQueue<{ at: number; order: number; callback?: () => void }>(
    [],
    (a, b) => a.at - b.at || a.order - b.order,
  );

  constructor(now: number) {
    this.#now = now;
  }

  now(): number {
    return this.#now;
  }

  after(ms: number, callback: () => void): () => void {
    const timer = {
      at: this.#now + Math.max(0, ms),
      order: this.#made++,
      callback: callback as (() => void) | undefined,
    };
    this.#timers.push(timer);
    return () => {
      timer.callback = undefined;
    };
  }

  /** Moves to the next timer and fires it, or else to the limit. False means that it has reached the limit. */
  step(limit: number): boolean {
    for (let timer = this.#timers.peek(); timer && timer.at <= limit; timer = this.#timers.peek()) {
      this.#timers.pop();
      if (!timer.callback) continue;
      this.#now = timer.at;
      timer.callback();
      return true;
    }
    this.#now = limit;
    return false;
  }
}

async function settle(kernel: Kernel, patienceMs: number): Promise<void> {
  let lastWrite = performance.now();
  for (let quiet = 0; quiet < QUIET_TURNS && performance.now() - lastWrite < patienceMs; ) {
    await new Promise(setImmediate);
    quiet = kernel.isBusy ? 0 : quiet + 1;
    if (kernel.isWriting) lastWrite = performance.now();
  }
}

/** The real engine on a database in memory, with a clock that only the test moves. */
export async function openTest(options: TestOptions = {}): Promise<TestEngine> {
  checkKeys("openTest", options, ["workflows", "serializer", "now", "queues", "patience"]);
  const { workflows, serializer, now = new Date(), queues, patience = 1000 } = options;
  const clock = new ManualClock(now.getTime());
  // Its times are made up, so it sends no traces.
  const engine = { database: ":memory:", serializer, clock, claimant: ALONE, observer: undefined };
  const [pawl, kernel] = await Pawl.open(engine, workflows);
  const worker = pawl.worker({ queues, concurrency: Number.POSITIVE_INFINITY });
  const settled = (): Promise<void> => settle(kernel, toMs(patience));
  return {
    pawl,
    settle: settled,
    clock: {
      now: () => new Date(clock.now()),
      async advance(duration) {
        const limit = clock.now() + toMs(duration);
        do await settled();
        while (clock.step(limit));
      },
    },
    close: () => worker.stop({ abort: true }).then(() => pawl.close()),
  };
}
