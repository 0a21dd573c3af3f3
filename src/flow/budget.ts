import { type Usage, WorkflowError } from "../kernel/index.ts";
import type { Budget } from "../plan/plan.ts";
import type { Raise } from "./input.ts";

export const BUDGET_EXCEEDED = "BUDGET_EXCEEDED";

interface Account {
  budget: Budget;
  path: string[];
  raises: Raise[];
  used: Usage;
  parent: Ledger | undefined;
}

/** What a run and its descendants have used, units in flight included, against its budget and its ancestors'. */
export class Ledger {
  readonly #budget: Budget;
  readonly #path: string[];
  readonly #chain: Ledger[];
  #units: number;
  #tokens: number;

  constructor({ budget, path, raises, used, parent }: Account) {
    const own = raises.filter((raise) => raise.path.join("/") === path.join("/"));
    this.#budget = Object.assign({}, budget, ...own);
    this.#path = path;
    this.#chain = parent ? [this, ...parent.#chain] : [this];
    this.#units = used.units ?? 0;
    this.#tokens = used.tokens ?? 0;
  }

  /** Throws when there is no room for something that counts as this many units. */
  check(units: number): void {
    for (const ledger of this.#chain) {
      const { maxUnits, maxTokens } = ledger.#budget;
      if (maxTokens !== undefined && ledger.#tokens >= maxTokens)
        throw ledger.#spent("tokens", ledger.#tokens, maxTokens);
      if (maxUnits !== undefined && units > 0 && ledger.#units >= maxUnits)
        throw ledger.#spent("units", ledger.#units, maxUnits);
    }
  }

  add({ units = 0, tokens = 0 }: Usage): void {
    for (const ledger of this.#chain) {
      ledger.#units += units;
      ledger.#tokens += tokens;
    }
  }

  #spent(kind: "units" | "tokens", used: number, limit: number): WorkflowError {
    const whose =
      this.#path.length === 0 ? "The budget" : `The budget of the child workflow at ${this.#path.join("/")}`;
    return new WorkflowError(`${whose} is spent: ${used} ${kind} used, and max_${kind} is ${limit}`, {
      code: BUDGET_EXCEEDED,
      details: { budget: { path: this.#path, kind, used } },
    });
  }
}
