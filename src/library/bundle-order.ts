import type { Bundle, Places } from "./bundles.ts";
import { addedBundles } from "./share/added.ts";

/** In the order in which a ref without a bundle is looked up. */
export function bundlesIn(places: Places): Bundle[] {
  return [
    { name: "project", root: places.project, origin: "project" },
    { name: "user", root: places.config, origin: "user" },
    ...addedBundles(places).map(({ name, root }): Bundle => ({ name, root, origin: "added" })),
  ];
}
