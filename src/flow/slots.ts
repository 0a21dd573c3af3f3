import { Semaphore } from "../base/semaphore.ts";
import type { Plan } from "../plan/plan.ts";

/** The caps in the configuration of the machine that now drives the run. They can lower a frozen one, never raise it. */
export interface MachineLimits {
  maxConcurrency?: number;
  engines: Map<string, number>;
}

const NO_LIMIT = Number.POSITIVE_INFINITY;

/** Caps the units in flight over a whole tree of runs, so that maps inside maps do not multiply. */
export class Slots {
  readonly #limits: MachineLimits;
  readonly #size: number;
  readonly #all: Semaphore;
  readonly #engines = new Map<string, Semaphore>();

  constructor(root: Plan, limits: MachineLimits) {
    this.#limits = limits;
    this.#size = Math.min(root.maxConcurrency, limits.maxConcurrency ?? NO_LIMIT);
    this.#all = new Semaphore(this.#size);
  }

  /** How many units can be in flight at once, on this engine or on none. */
  width(plan: Plan, engine?: string): number {
    if (engine === undefined) return this.#size;
    return Math.min(
      this.#size,
      plan.engines[engine]?.concurrency ?? NO_LIMIT,
      this.#limits.engines.get(engine) ?? NO_LIMIT,
    );
  }

  async take(plan: Plan, engine?: string): Promise<() => void> {
    // The engine's comes first, so that a unit which waits for a narrow engine keeps no other unit out.
    const own = engine === undefined ? undefined : this.#of(plan, engine);
    await own?.acquire();
    await this.#all.acquire();
    return () => {
      this.#all.release();
      own?.release();
    };
  }

  #of(plan: Plan, engine: string): Semaphore {
    const semaphore = this.#engines.get(engine) ?? new Semaphore(this.width(plan, engine));
    this.#engines.set(engine, semaphore);
    return semaphore;
  }
}
