import type { Usage } from "../kernel/index.ts";
import type { Spend } from "../units/types.ts";
import type { Ledger } from "./budget.ts";

/** What one attempt on an engine has spent, kept in the ledger as it grows. */
export class Meter {
  readonly #ledger: Ledger;
  #spend: Spend = {};

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  /** `unpriced` counts the attempts whose cost is unknown. Without tokens there was no cost. */
  get usage(): Usage {
    const { tokens = 0, costUsd } = this.#spend;
    if (costUsd !== undefined) return { tokens, costUsd };
    return tokens === 0 ? {} : { tokens, unpriced: 1 };
  }

  /** Takes the attempt's total so far. */
  read({ tokens, costUsd }: Spend): void {
    const before = this.#spend;
    this.#spend = { tokens, costUsd };
    this.#ledger.add({ tokens: (tokens ?? 0) - (before.tokens ?? 0), costUsd: (costUsd ?? 0) - (before.costUsd ?? 0) });
  }
}
