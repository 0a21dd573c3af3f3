import type { History } from "../state/history.ts";
import { storedName } from "../state/names.ts";
import type { Journal } from "./journal.ts";

/**
 * Decides whether a run takes the old or the new side of a change to its code. The answer is synchronous and not a
 * step, because awaiting it would let parallel branches overtake this one and replay their steps in another order.
 */
export class Patches {
  /**
   * This promise is pending until the latest answer is durable. No attempt starts meanwhile, or a crash could change
   * the answer.
   */
  saving: Promise<void> | undefined;
  readonly #history: History;
  readonly #journal: Journal;

  constructor(history: History, journal: Journal) {
    this.#history = history;
    this.#journal = journal;
  }

  applies(given: string): boolean {
    const name = storedName("A patch", given);
    const recorded = this.#history.patches.get(name);
    if (recorded !== undefined) return recorded;
    // If the feed has a step that this replay has not reached, the old code passed this point without asking.
    const applies = !this.#history.hasUnreplayedSteps;
    this.#history.patches.set(name, applies);
    this.#journal.appendLater({ type: "patch", name, data: { applies } });
    const saving = this.#journal.flush().then(() => {
      if (this.saving === saving) this.saving = undefined;
    });
    this.saving = saving;
    return applies;
  }
}
