import { Semaphore } from "../../base/semaphore.ts";
import { getRun } from "../state/reads.ts";
import { addUsage, type Usage } from "../state/run.ts";
import { type ChildUsage, usageByChild } from "../state/trees.ts";
import type { Store } from "../store/store.ts";

/**
 * Tracks the usage of a run and its descendants. A stopped child is read only once, however often the sum is needed.
 */
export class UsageTracker {
  readonly #store: Store;
  readonly #id: string;
  readonly #mutex = new Semaphore(1);
  /** The usage of each child, including its descendants. */
  readonly #known = new Map<string, Usage>();
  /** The children whose usage may have grown. It is undefined before the first read, which covers all children. */
  #activeChildren: Set<string> | undefined;
  #descendantUsage: Usage = {};

  constructor(store: Store, id: string) {
    this.#store = store;
    this.#id = id;
  }

  /** Notes that a child was started or resumed, so that the next read includes it. */
  entered(child: string): void {
    this.#activeChildren?.add(child);
  }

  /** Returns the usage of one child and its descendants, as of the last read. */
  of(child: string | undefined): Usage {
    return this.#known.get(child ?? "") ?? {};
  }

  async read(): Promise<Usage> {
    await this.#mutex.acquire();
    const children = this.#activeChildren && [...this.#activeChildren];
    this.#activeChildren = new Set();
    try {
      for (const branch of await this.#store.read(usageByChild(this.#id, children))) this.#count(branch);
      return addUsage((await this.#store.read(getRun(this.#id))).usage, this.#descendantUsage);
    } catch (error) {
      this.#activeChildren = undefined;
      throw error;
    } finally {
      this.#mutex.release();
    }
  }

  #count({ child, usage, isActive }: ChildUsage): void {
    const before = this.#known.get(child) ?? {};
    const growth = Object.entries(usage).map(([name, amount]) => [name, amount - (before[name] ?? 0)]);
    this.#descendantUsage = addUsage(this.#descendantUsage, Object.fromEntries(growth));
    this.#known.set(child, usage);
    if (isActive) this.entered(child);
  }
}
