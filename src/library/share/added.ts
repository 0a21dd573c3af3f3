import type { Places } from "../bundles.ts";

/** The added bundles, in order. */
export function addedBundles(_places: Places): { name: string; root: string }[] {
  return [];
}
