// This is the entry point of `pawl/testing`.
import TinyQueue from "tinyqueue";
import type { Clock } from "../base/clock.ts";
import { type Duration, toMs } from "../base/duration.ts";
import type { Kernel } from "../kernel/index.ts";
import { checkKeys } from "./options.ts";
import { Pawl } from "./pawl.ts";
import type { OpenOptions } from "./types.ts";

/** The options of `openTest`. */
export interface TestOptions extends Pick<OpenOptions, "workflows" | "serializer"> {
  /** The time at which the test clock starts. The default is the real time. */
  now?: Date;
  /** The queues that the test's worker serves. The default is `["default"]`. */
  queues?: string[];
  /** How much real time the clock waits for a step in flight before it moves on anyway. The default is 1 second. */
  patience?: Duration;
}

/** The clock that the runs of a test see. It moves only when the test advances it. */
export interface TestClock {
  /** Returns the clock's current time. */
  now(): Date;
  /** Moves the clock forward. It fires each timer on the way, and lets the runs react before it fires the next. */
  advance(duration: Duration): Promise<void>;
}

/** An instance of Pawl for one test, as `openTest` returns it. */
export interface TestEngine {
  /** The instance to start runs on. It already has a worker running. */
  pawl: Pawl;
  /** The clock that decides when sleeps, timeouts, retries and schedules are due. */
  clock: TestClock;
  /** Resolves when every run has stopped, or is waiting for a time or a signal. */
  settle(): Promise<void>;
  /** Aborts the steps in flight, and discards the database. */
  close(): Promise<void>;
}

/** The runs count as settled once the kernel has been idle for this many turns of the event loop. */
const QUIET_TURNS = 5;

/**
 * The lease never expires, since no other process can reach the database and an expiry would be one more timer to fire.
 */
const SOLE_CLAIMANT = { owner: "test", leaseMs: toMs("10000 years"), isOwnerAlive: () => true };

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

  /** Moves to the next timer and fires it. If no timer is due by the limit, it moves to the limit and returns false. */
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

async function settle(kernel: Kernel, timeoutMs: number): Promise<void> {
  let lastWrite = performance.now();
  for (let quiet = 0; quiet < QUIET_TURNS && performance.now() - lastWrite < timeoutMs; ) {
    await new Promise(setImmediate);
    quiet = kernel.isBusy ? 0 : quiet + 1;
    if (kernel.isWriting) lastWrite = performance.now();
  }
}

/**
 * Opens the real engine on a database in memory, with a clock that only the test moves.
 *
 * @example
 * const { pawl, clock, close } = await openTest({ workflows: [trial] });
 * const handle = await pawl.start(trial);
 * await clock.advance("30 days");
 * expect(await handle.result()).toBe("lapsed");
 * await close();
 */
export async function openTest(options: TestOptions = {}): Promise<TestEngine> {
  checkKeys("openTest", options, ["workflows", "serializer", "now", "queues", "patience"]);
  const { workflows, serializer, now = new Date(), queues, patience = 1000 } = options;
  const clock = new ManualClock(now.getTime());
  // A test's times are not real, so it sends no traces.
  const engine = { database: ":memory:", serializer, clock, claimant: SOLE_CLAIMANT, observer: undefined };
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
