import { existsSync, mkdirSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { replaceFile } from "../../base/files.ts";
import { sha256 } from "../../base/json.ts";
import type { Places } from "../bundles.ts";
import { orNothing } from "../disk.ts";
import { BUILT_IN, type Locked, lockPath, readLock, SCOPES, type Scope } from "./lock.ts";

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

/** Holds the path of each lock file that has used the store, which all projects share. */
export function lockNotesOf({ state }: Places): string {
  return join(state, "locks");
}

/** Whoever reads or writes a lock file may come to use what it pins, and the note keeps that from being pruned. */
export function noteLock(places: Places, scope: Scope): void {
  const path = lockPath(places, scope);
  const note = join(lockNotesOf(places), sha256(path).slice(0, 32));
  if (existsSync(note) || !existsSync(storeOf(places))) return;
  orNothing(() => {
    mkdirSync(dirname(note), { recursive: true });
    replaceFile(note, path, { mode: 0o600 });
  });
}

function bundlesLockedBy(places: Places, scope: Scope): Added[] {
  const bundles = readLock(places, scope).map((locked) => placed(places, scope, locked));
  if (bundles.some(({ pin }) => pin)) noteLock(places, scope);
  return bundles;
}

/** The project's, and then those of the user's whose names are still free. */
export function lockedBundles(places: Places): Added[] {
  const all = SCOPES.flatMap((scope) => bundlesLockedBy(places, scope));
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
