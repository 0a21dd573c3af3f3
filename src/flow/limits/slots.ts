import { fingerprint } from "../../base/json.ts";
import { Semaphore } from "../../base/semaphore.ts";
import type { Engine, Plan } from "../../plan/plan.ts";

/**
 * The concurrency limits of the machine that executes the run. They can lower the plan's limits, but never raise them.
 */
export interface MachineLimits {
  maxConcurrency?: number;
  engines: Map<string, number>;
}

const NO_LIMIT = Number.POSITIVE_INFINITY;

/** Caps the units in flight over a whole tree of runs, so that maps inside maps do not multiply. */
export class Slots {
  readonly size: number;
  readonly #limits: MachineLimits;
  readonly #all: Semaphore;

  constructor(root: Plan, limits: MachineLimits) {
    this.#limits = limits;
    this.size = Math.min(root.maxConcurrency, limits.maxConcurrency ?? NO_LIMIT);
    this.#all = new Semaphore(this.size);
  }

  async take(): Promise<() => void> {
    await this.#all.acquire();
    return () => this.#all.release();
  }

  /**
   * The kernel slot that all runs share for an engine. It includes the definition, as two projects may use the same
   * name.
   */
  ofEngine(name: string, { concurrency = NO_LIMIT, ...engine }: Engine): { name: string; limit: number } {
    const limit = Math.min(concurrency, this.#limits.engines.get(name) ?? NO_LIMIT);
    return { name: `engine ${fingerprint([name, engine])}`, limit };
  }
}
