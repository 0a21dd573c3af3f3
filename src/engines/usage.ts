import type { Prices } from "../plan/plan.ts";
import type { Spend, Usage } from "../process/unit.ts";
import { sum } from "./lenient-json.ts";

const KINDS = ["input", "cacheRead", "cacheWrite", "output"] as const;
type Kind = (typeof KINDS)[number];

export type { Usage };

/**
 * Builds usage from counts that another program wrote. Zero tokens cost nothing, and otherwise an unreported cost is
 * unknown.
 */
export function usageOf(counts: Partial<Record<Kind, unknown>>, cost?: unknown): Usage {
  const usage = Object.fromEntries(KINDS.map((kind) => [kind, sum(counts[kind])])) as Usage;
  const unsaid = tokensOf(usage) === 0 ? 0 : undefined;
  return { ...usage, costUsd: typeof cost === "number" && cost > 0 ? cost : unsaid };
}

export function tokensOf(usage: Usage): number {
  return sum(...KINDS.map((kind) => usage[kind]));
}

function combine(one: Usage, other: Usage, sign: 1 | -1): Usage {
  const counts = Object.fromEntries(KINDS.map((kind) => [kind, one[kind] + sign * other[kind]]));
  return usageOf(counts, (one.costUsd ?? Number.NaN) + sign * (other.costUsd ?? Number.NaN));
}

export function addUsage(usages: Iterable<Usage>): Usage {
  return [...usages].reduce((total, usage) => combine(total, usage, 1), usageOf({}));
}

export function subtractUsage(total: Usage, part: Usage): Usage {
  return combine(total, part, -1);
}

/** Given two counts of the same calls, either of which may have missed some, returns the more complete one. */
export function moreComplete(one: Usage, other: Usage): Usage {
  const lead = tokensOf(one) - tokensOf(other);
  return lead > 0 || (lead === 0 && one.costUsd !== undefined) ? one : other;
}

/**
 * Prices usage. Configured prices override the agent's own cost, which is wrong if it mistakes one model for another.
 */
export function spendOf(usage: Usage, prices: Prices | undefined): Spend & { tokens: number } {
  const tokens = tokensOf(usage);
  const costUsd = prices
    ? KINDS.reduce((total, kind) => total + usage[kind] * (prices[kind] ?? prices.input), 0) / 1e6
    : usage.costUsd;
  // Sums and differences of fractions leave noise in the last digits.
  return costUsd === undefined ? { tokens } : { tokens, costUsd: Number(costUsd.toFixed(12)) };
}
