import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { sha256 } from "../../base/json.ts";
import type { Places } from "../bundles.ts";
import { orNothing } from "../disk.ts";
import { BUILT_IN, type Locked, readLock, SCOPES, type Scope } from "./lock.ts";

export interface Added extends Locked {
  scope: Scope;
  root: string;
}

/** Holds `<name>/<pin>/` for all that was fetched. Such a folder is whole or absent, and never changes. */
export function storeOf({ state }: Places): string {
  return join(state, "bundles");
}

export function placed(places: Places, scope: Scope, locked: Locked): Added {
  const { name, source, pin } = locked;
  const root = pin ? join(storeOf(places), name, sha256(pin).slice(0, 32)) : resolve(places.project, source);
  return { ...locked, scope, root };
}

/** The project's, and then those of the user's whose names are still free. */
export function lockedBundles(places: Places): Added[] {
  const all = SCOPES.flatMap((scope) => readLock(places, scope).map((locked) => placed(places, scope, locked)));
  return all.filter((bundle) => all.find(({ name }) => name === bundle.name) === bundle);
}

/** The package's own bundle. A program that has bundled Pawl into itself has none. */
function builtInRoot(): string | undefined {
  return orNothing(() => join(dirname(createRequire(import.meta.url).resolve("pawl/package.json")), "skills"));
}

/** The added bundles, in order. */
export function addedBundles(places: Places): { name: string; root: string }[] {
  const root = builtInRoot();
  return [...lockedBundles(places), ...(root ? [{ name: BUILT_IN, root }] : [])];
}

/** The names of those that a lock file pins and `pawl install` has yet to fetch. */
export function missingBundles(places: Places): string[] {
  return lockedBundles(places).flatMap(({ name, pin, root }) => (pin && !existsSync(root) ? [name] : []));
}
