// Every search needs the boosts, so votes.ts sums the votes in advance into a small file.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Roots } from "../bundles.ts";
import { orUndefined } from "../disk.ts";

/** The scope of an asset that is the same in every project. Any other asset's scope is its project's path. */
export const GLOBAL_SCOPE = "";

/** The boosts by scope, and then by full ref. */
export type Boosts = Record<string, Record<string, number>>;

export function boostsPath({ state }: Roots): string {
  return join(state, "boosts.json");
}

/** Maps each full ref to a number from -1 to 1 that moves its rank down or up. */
export function boostsOf(roots: Roots): ReadonlyMap<string, number> {
  const boosts: Boosts | undefined = orUndefined(() => JSON.parse(readFileSync(boostsPath(roots), "utf8")));
  return new Map(Object.entries({ ...boosts?.[GLOBAL_SCOPE], ...boosts?.[roots.project] }));
}
