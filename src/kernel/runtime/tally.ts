import { Semaphore } from "../../base/semaphore.ts";
import { getRun } from "../state/reads.ts";
import { addUsage, type Usage } from "../state/run.ts";
import { type Branch, branchesOf } from "../state/trees.ts";
import type { Store } from "../store/store.ts";

/** The usage of a run's tree, for its owner. A child that has stopped is read once, however often the sum is asked for. */
export class Tally {
  readonly #store: Store;
  readonly #id: string;
  readonly #turn = new Semaphore(1);
  /** By child, with its descendants'. */
  readonly #known = new Map<string, Usage>();
  /** The children whose usage may have grown. Undefined before the first reading, which is of all. */
  #going: Set<string> | undefined;
  #below: Usage = {};

  constructor(store: Store, id: string) {
    this.#store = store;
    this.#id = id;
  }

  /** A child has been started or resumed. */
  entered(child: string): void {
    this.#going?.add(child);
  }

  /** Of one child and its descendants, as of the last reading. */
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
