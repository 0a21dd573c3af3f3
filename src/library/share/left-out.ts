import { dirname } from "node:path";
import type { Asset } from "../catalog.ts";
import { entriesOf, resolved } from "../disk.ts";
import { isNeverEntered } from "../layouts.ts";

/** Every repository has these, and nobody expects them to be assets. */
const BOILERPLATE =
  /^(readme|licen[cs]e|notice|changelog|contributing|code_of_conduct|security)(\.\w+)?$|^package(-lock)?\.json$|^\.(git(ignore|attributes|modules|keep)|claude-plugin|editorconfig|DS_Store)$/i;

/**
 * Returns what a bundle holds besides its assets, by paths from its top. A folder with no asset in it is named whole.
 */
export function leftOutOf(root: string, assets: Asset[]): string[] {
  const taken = new Set(assets.map(({ type, path }) => (type === "skill" ? dirname(path) : path)));
  const above = new Set<string>();
  for (const path of taken) {
    for (let folder = dirname(path); !above.has(folder); folder = dirname(folder)) above.add(folder);
  }
  const listIn = (folder: string, subpath: string): string[] =>
    entriesOf(folder).flatMap((entry) => {
      const path = `${folder}/${entry.name}`;
      if (BOILERPLATE.test(entry.name) || isNeverEntered(entry.name, "plain") || taken.has(path)) return [];
      if (entry.isSymbolicLink() && (taken.has(resolved(path)) || above.has(resolved(path)))) return [];
      if (!entry.isDirectory()) return [subpath + entry.name];
      return above.has(path) ? listIn(path, `${subpath}${entry.name}/`) : [`${subpath}${entry.name}/`];
    });
  const top = resolved(root);
  return taken.has(top) ? [] : listIn(top, "");
}
