import type { History } from "../state/history.ts";
import { storedName } from "../state/names.ts";
import type { Journal } from "./journal.ts";

/**
 * Decides which side of a change to its code a run takes. The answer is given at once and not as a step, because a wait
 * here would let parallel branches overtake this one, and their steps would be replayed in another order.
 */
export class Patches {
  /** Is pending while an answer is not yet durable. No attempt starts meanwhile, or a crash could change the answer. */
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
    // A step that this replay has not come to yet was recorded by code that went past here without asking.
    const applies = !this.#history.hasUnreplayedSteps;
    this.#history.patches.set(name, applies);
    this.#journal.mention({ type: "patch", name, data: { applies } });
    const saving = this.#journal.flush().then(() => {
      if (this.saving === saving) this.saving = undefined;
    });
    this.saving = saving;
    return applies;
  }
}
