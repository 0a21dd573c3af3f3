import { fingerprint } from "../../base/json.ts";
import { Semaphore } from "../../base/semaphore.ts";
import type { Engine, Plan } from "../../plan/plan.ts";

/** The caps in the configuration of the machine that now drives the run. They can lower a frozen one, never raise it. */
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

  /** The kernel's slot for an engine, which all runs share. Two projects may give one name to different engines. */
  ofEngine(name: string, { concurrency = NO_LIMIT, ...engine }: Engine): { name: string; limit: number } {
    const limit = Math.min(concurrency, this.#limits.engines.get(name) ?? NO_LIMIT);
    return { name: `engine ${fingerprint([name, engine])}`, limit };
  }
}
