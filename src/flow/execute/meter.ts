import type { Usage } from "../../kernel/index.ts";
import type { Spend } from "../../units/types.ts";
import type { Ledger } from "../limits/budget.ts";

/** What one attempt on an engine has spent, kept in the ledger as it grows. */
export class Meter {
  readonly #ledger: Ledger;
  #spend: Spend = {};
  #hasAnswered = false;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  /** `unpriced` and `uncounted` count the attempts whose cost or tokens are unknown. With no answer, none were used. */
  get usage(): Usage {
    const { tokens = 0, costUsd } = this.#spend;
    if (this.#hasAnswered && tokens === 0) return costUsd ? { costUsd, uncounted: 1 } : { unpriced: 1, uncounted: 1 };
    if (costUsd !== undefined) return { tokens, costUsd };
    return tokens === 0 ? {} : { tokens, unpriced: 1 };
  }

  /** The engine has given a result, which cannot have been free. */
  answered(): void {
    this.#hasAnswered = true;
    this.#ledger.noteUnknown(this.usage);
  }

  /** Takes the attempt's total so far. */
  read({ tokens, costUsd }: Spend): void {
    const before = this.#spend;
    this.#spend = { tokens, costUsd };
    this.#ledger.add({ tokens: (tokens ?? 0) - (before.tokens ?? 0), costUsd: (costUsd ?? 0) - (before.costUsd ?? 0) });
  }
}
