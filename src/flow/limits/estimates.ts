import type { Usage } from "../../kernel/index.ts";

export const SPENT_BY_ENGINES = ["tokens", "costUsd"] as const;

type Amount = (typeof SPENT_BY_ENGINES)[number];
type Cost = Record<Amount, number>;

function maxCost(known: Cost | undefined, { tokens = 0, costUsd = 0 }: Usage): Cost {
  return { tokens: Math.max(known?.tokens ?? 0, tokens), costUsd: Math.max(known?.costUsd ?? 0, costUsd) };
}

/** The highest cost of each kind of work in this process, which a budget reserves for the next work of that kind. */
export class Estimates {
  readonly #byKind = new Map<string, Cost>();
  #highestUnit: Cost | undefined;

  of(kind: string, amount: Amount): number | undefined {
    return this.#byKind.get(kind)?.[amount];
  }

  /** The highest cost of a single unit of any kind. */
  highest(amount: Amount): number | undefined {
    return this.#highestUnit?.[amount];
  }

  /** Records the usage of one unit or, with `isChild`, of one whole child workflow. */
  learn(kind: string, usage: Usage, { isChild = false } = {}): void {
    if (!usage.tokens && !usage.costUsd) return;
    this.#byKind.set(kind, maxCost(this.#byKind.get(kind), usage));
    const units = isChild ? Math.max(1, usage.units ?? 1) : 1;
    const { tokens = 0, costUsd = 0 } = usage;
    this.#highestUnit = maxCost(this.#highestUnit, { tokens: Math.ceil(tokens / units), costUsd: costUsd / units });
  }
}
