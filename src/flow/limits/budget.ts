import { NonRetryableError, type Usage } from "../../kernel/index.ts";
import type { Budget } from "../../plan/plan.ts";
import type { Raise, Terms } from "../input.ts";

export const BUDGET_EXCEEDED = "BUDGET_EXCEEDED";

/** Each amount that can be limited, with its key in a plan's budget and in a workflow's. */
const LIMITS = {
  tokens: ["maxTokens", "max_tokens"],
  costUsd: ["maxCostUsd", "max_cost_usd"],
  units: ["maxUnits", "max_units"],
} as const;

export type Amount = keyof typeof LIMITS;

const SPENT_BY_ENGINES = ["tokens", "costUsd"] as const;

/** For each of those, the usage that counts the attempts which did not report it, and what a user can do about them. */
const UNKNOWN = {
  tokens: ["uncounted", "how many tokens it used", "Use an engine that reports its usage, or limit max_units instead."],
  costUsd: [
    "unpriced",
    "what its work cost",
    "State the engine's prices in the configuration, or limit max_tokens or max_units instead.",
  ],
} as const;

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
  readonly #used: Record<Amount, number>;
  readonly #inFlight = new Set<AbortController>();
  readonly #usedBefore: Usage;
  #blindTo: keyof typeof UNKNOWN | undefined;

  constructor({ budget, path, raises, used, parent }: Account) {
    const own = raises.filter((raise) => raise.path.join("/") === path.join("/"));
    this.#budget = Object.assign({}, budget, ...own);
    this.#path = path;
    this.#usedBefore = used;
    this.#chain = parent ? [this, ...parent.#chain] : [this];
    this.#used = { units: used.units ?? 0, tokens: used.tokens ?? 0, costUsd: used.costUsd ?? 0 };
  }

  get isLimited(): boolean {
    return this.accounts.length > 0;
  }

  /** The limited ones as they stand, from which another process can make ledgers of its own. */
  get accounts(): Terms["accounts"] {
    return this.#chain
      .filter((ledger) => Object.values(LIMITS).some(([key]) => ledger.#budget[key] !== undefined))
      .map((ledger) => ({ path: ledger.#path, budget: ledger.#budget, used: { ...ledger.#used } }))
      .reverse();
  }

  /** The dollars that are left, shared evenly among the engines' work in flight. */
  get costShare(): number {
    const left = (ledger: Ledger): number => ledger.#limit("costUsd") - ledger.#used.costUsd;
    return Math.min(...this.#chain.map((ledger) => left(ledger) / Math.max(1, ledger.#inFlight.size)));
  }

  /** Throws when there is no room for something that counts as this many units. */
  check(units: number): void {
    for (const ledger of this.#chain) {
      const amounts: readonly Amount[] = units > 0 ? [...SPENT_BY_ENGINES, "units"] : SPENT_BY_ENGINES;
      const spent = amounts.find((amount) => ledger.#used[amount] >= ledger.#limit(amount));
      if (spent) throw ledger.#spent(spent);
      if (ledger.#blindTo) throw ledger.#blind(ledger.#blindTo);
    }
  }

  /** Going past a limit on tokens or cost aborts the engines' work in flight under it. */
  add({ units = 0, tokens = 0, costUsd = 0 }: Usage): void {
    for (const ledger of this.#chain) {
      ledger.#used.units += units;
      ledger.#used.tokens += tokens;
      ledger.#used.costUsd += costUsd;
      const past = SPENT_BY_ENGINES.find((amount) => ledger.#used[amount] > ledger.#limit(amount));
      if (past) for (const work of ledger.#inFlight) work.abort(ledger.#spent(past));
    }
  }

  /** Takes in what other processes have recorded. */
  catchUp(recorded: Usage): void {
    const amounts = Object.keys(LIMITS) as Amount[];
    this.add(Object.fromEntries(amounts.map((each) => [each, Math.max(0, (recorded[each] ?? 0) - this.#used[each])])));
    this.noteUnknown(recorded, this.#usedBefore);
  }

  /** A limit on what an engine does not report would never stop it. */
  noteUnknown(usage: Usage, before: Usage = {}): void {
    const unknown = SPENT_BY_ENGINES.filter((each) => (usage[UNKNOWN[each][0]] ?? 0) > (before[UNKNOWN[each][0]] ?? 0));
    for (const ledger of this.#chain) ledger.#blindTo ??= unknown.find((each) => Number.isFinite(ledger.#limit(each)));
  }

  /** Has the budgets abort this work, until the function that it returns is called. */
  guard(work: AbortController): () => void {
    for (const ledger of this.#chain) ledger.#inFlight.add(work);
    // Other work may have gone past a limit since this was let through.
    this.add({});
    return () => {
      for (const ledger of this.#chain) ledger.#inFlight.delete(work);
    };
  }

  #limit(amount: Amount): number {
    return this.#budget[LIMITS[amount][0]] ?? Number.POSITIVE_INFINITY;
  }

  get #whose(): string {
    return this.#path.length === 0 ? "The budget" : `The budget of the child workflow at ${this.#path.join("/")}`;
  }

  #spent(kind: Amount): NonRetryableError {
    const used = this.#used[kind];
    const amount = kind === "costUsd" ? `$${Number(used.toFixed(6))}` : `${used} ${kind}`;
    const message = `${this.#whose} is spent: ${amount} used, and ${LIMITS[kind][1]} is ${this.#limit(kind)}`;
    return new NonRetryableError(message, {
      code: BUDGET_EXCEEDED,
      details: { budget: { path: this.#path, kind, used } },
    });
  }

  #blind(amount: keyof typeof UNKNOWN): NonRetryableError {
    const [, what, advice] = UNKNOWN[amount];
    return new NonRetryableError(`${this.#whose} cannot be kept: an engine did not say ${what}`, {
      code: BUDGET_EXCEEDED,
      hint: `${advice} Then use \`pawl rerun\`.`,
    });
  }
}
