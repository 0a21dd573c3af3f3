// Every search reads this, so the votes are summed beforehand into a small file (votes.ts).
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Roots } from "../bundles.ts";
import { orUndefined } from "../disk.ts";

/** The scope of an asset that is the same in every project. That of any other is its project's path. */
export const GLOBAL_SCOPE = "";

/** By scope, and then by full ref. */
export type Boosts = Record<string, Record<string, number>>;

export function boostsPath({ state }: Roots): string {
  return join(state, "boosts.json");
}

/** For each full ref, from -1 to 1, how far its rank is moved down or up. */
export function boostsOf(roots: Roots): ReadonlyMap<string, number> {
  const boosts: Boosts | undefined = orUndefined(() => JSON.parse(readFileSync(boostsPath(roots), "utf8")));
  return new Map(Object.entries({ ...boosts?.[GLOBAL_SCOPE], ...boosts?.[roots.project] }));
}
