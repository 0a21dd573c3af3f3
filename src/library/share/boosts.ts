import type { Places } from "../bundles.ts";

/** For each full ref, from -1 to 1, how far its rank is moved down or up. */
export function boostsOf(_places: Places): ReadonlyMap<string, number> {
  return new Map();
}
