import type { Bundle, Roots } from "./bundles.ts";
import { addedBundles } from "./share/added.ts";

/** Returns the bundles in the order in which a ref without a bundle name is looked up. */
export function bundlesIn(roots: Roots): Bundle[] {
  return [
    { name: "project", root: roots.project, origin: "project" },
    { name: "user", root: roots.config, origin: "user" },
    ...addedBundles(roots).map(({ name, root }): Bundle => ({ name, root, origin: "added" })),
  ];
}
