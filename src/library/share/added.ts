import { existsSync, mkdirSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { replaceFile } from "../../base/files.ts";
import { sha256 } from "../../base/json.ts";
import type { Roots } from "../bundles.ts";
import { orUndefined } from "../disk.ts";
import { BUILT_IN, type LockEntry, lockPath, readLock, SCOPES, type Scope } from "./lock.ts";

export interface AddedBundle extends LockEntry {
  scope: Scope;
  root: string;
}

/**
 * The store has a folder `<name>/<pin>/` for each fetched bundle. Such a folder appears atomically and never changes.
 */
export function storeOf({ state }: Roots): string {
  return join(state, "bundles");
}

export function withRoot(roots: Roots, scope: Scope, locked: LockEntry): AddedBundle {
  const { name, source, pin } = locked;
  const root = pin ? join(storeOf(roots), name, sha256(pin).slice(0, 32)) : resolve(roots.project, source);
  return { ...locked, scope, root };
}

/** This folder records the path of each lock file that has used the store, which all projects share. */
export function lockNotesOf({ state }: Roots): string {
  return join(state, "locks");
}

/** Records a lock file's path whenever it is read or written, so that the versions that it pins are not pruned. */
export function noteLock(roots: Roots, scope: Scope): void {
  const path = lockPath(roots, scope);
  const note = join(lockNotesOf(roots), sha256(path).slice(0, 32));
  if (existsSync(note) || !existsSync(storeOf(roots))) return;
  orUndefined(() => {
    mkdirSync(dirname(note), { recursive: true });
    replaceFile(note, path, { mode: 0o600 });
  });
}

function bundlesLockedBy(roots: Roots, scope: Scope): AddedBundle[] {
  const bundles = readLock(roots, scope).map((locked) => withRoot(roots, scope, locked));
  if (bundles.some(({ pin }) => pin)) noteLock(roots, scope);
  return bundles;
}

/** Returns the project's bundles, and then the user's bundles whose names are not taken. */
export function lockedBundles(roots: Roots): AddedBundle[] {
  const all = SCOPES.flatMap((scope) => bundlesLockedBy(roots, scope));
  return all.filter((bundle) => all.find(({ name }) => name === bundle.name) === bundle);
}

/** Returns the folder of the bundle in Pawl's package. A program that has compiled Pawl into itself has none. */
function builtInRoot(): string | undefined {
  return orUndefined(() => join(dirname(createRequire(import.meta.url).resolve("pawl/package.json")), "skills"));
}

/** Returns the added bundles in lookup order. */
export function addedBundles(roots: Roots): { name: string; root: string }[] {
  const root = builtInRoot();
  return [...lockedBundles(roots), ...(root ? [{ name: BUILT_IN, root }] : [])];
}

/** Returns the names of those that a lock file pins and `pawl install` has yet to fetch. */
export function missingBundles(roots: Roots): string[] {
  return lockedBundles(roots).flatMap(({ name, pin, root }) => (pin && !existsSync(root) ? [name] : []));
}
