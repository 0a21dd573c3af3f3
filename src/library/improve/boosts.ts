// Every search reads this, so the votes are summed beforehand into a small file (votes.ts).
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Places } from "../bundles.ts";
import { orNothing } from "../disk.ts";

/** The scope of an asset that is the same in every project. That of any other is its project's path. */
export const EVERYWHERE = "";

/** By scope, and then by full ref. */
export type Boosts = Record<string, Record<string, number>>;

export function boostsPath({ state }: Places): string {
  return join(state, "boosts.json");
}

/** For each full ref, from -1 to 1, how far its rank is moved down or up. */
export function boostsOf(places: Places): ReadonlyMap<string, number> {
  const boosts: Boosts | undefined = orNothing(() => JSON.parse(readFileSync(boostsPath(places), "utf8")));
  return new Map(Object.entries({ ...boosts?.[EVERYWHERE], ...boosts?.[places.project] }));
}
