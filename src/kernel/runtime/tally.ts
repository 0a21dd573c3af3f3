import { Semaphore } from "../../base/semaphore.ts";
import { getRun } from "../state/reads.ts";
import { addUsage, type Usage } from "../state/run.ts";
import { type Branch, branchesOf } from "../state/trees.ts";
import type { Store } from "../store/store.ts";

/**
 * Tracks the usage of a run and its descendants. A stopped child is read only once, however often the sum is needed.
 */
export class Tally {
  readonly #store: Store;
  readonly #id: string;
  readonly #turn = new Semaphore(1);
  /** The usage of each child, including its descendants. */
  readonly #known = new Map<string, Usage>();
  /** The children whose usage may have grown. It is undefined before the first read, which covers all children. */
  #going: Set<string> | undefined;
  #below: Usage = {};

  constructor(store: Store, id: string) {
    this.#store = store;
    this.#id = id;
  }

  /** Notes that a child was started or resumed, so that the next read includes it. */
  entered(child: string): void {
    this.#going?.add(child);
  }

  /** Returns the usage of one child and its descendants, as of the last read. */
  of(child: string | undefined): Usage {
    return this.#known.get(child ?? "") ?? {};
  }

  async read(): Promise<Usage> {
    await this.#turn.acquire();
    const children = this.#going && [...this.#going];
    this.#going = new Set();
    try {
      for (const branch of await this.#store.read(branchesOf(this.#id, children))) this.#count(branch);
      return addUsage((await this.#store.read(getRun(this.#id))).usage, this.#below);
    } catch (error) {
      this.#going = undefined;
      throw error;
    } finally {
      this.#turn.release();
    }
  }

  #count({ child, usage, isGoing }: Branch): void {
    const before = this.#known.get(child) ?? {};
    const growth = Object.entries(usage).map(([name, amount]) => [name, amount - (before[name] ?? 0)]);
    this.#below = addUsage(this.#below, Object.fromEntries(growth));
    this.#known.set(child, usage);
    if (isGoing) this.entered(child);
  }
}
