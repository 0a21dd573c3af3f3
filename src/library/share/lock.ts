// Every search and every run reads the lock files, so this module validates them by hand to keep its imports few.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf, PawlError } from "../../base/errors.ts";
import { readUtf8 } from "../../base/files.ts";
import { isObject } from "../../base/json.ts";
import { MAX_SOURCE_BYTES } from "../../plan/limits.ts";
import { quote } from "../../plan/words.ts";
import type { Roots } from "../bundles.ts";

/** The project's lock file is committed. The user's applies to every project. */
export type Scope = "project" | "user";

export interface LockEntry {
  name: string;
  /** The source that `pawl update` follows. A relative path starts from the project's root. */
  source: string;
  /** A git commit, or a tarball's integrity hash. A folder has no pin, and is read as it is. */
  pin?: string;
  /** The version of an npm package. */
  version?: string;
}

export const SCOPES: Scope[] = ["project", "user"];
export const BUILT_IN = "pawl";
export const COMMIT = /^([0-9a-f]{40}|[0-9a-f]{64})$/;
const MAX_BUNDLES = 1000;
const INTEGRITY = /^sha512-[A-Za-z0-9+/]{86}==$/;

export function isBundleName(name: string): boolean {
  return /^\w[\w.-]{0,63}$/.test(name) && !["project", "user", BUILT_IN].includes(name);
}

export function lockPath(roots: Roots, scope: Scope): string {
  return join(scope === "project" ? join(roots.project, ".pawl") : roots.config, "bundles.lock");
}

/** A lock file may come with a clone, so every field is validated. */
function checked(entry: unknown, index: number, all: unknown[]): LockEntry {
  const { name, source, pin, version } = isObject(entry) ? entry : ({} as Record<string, unknown>);
  if (typeof name !== "string" || !isBundleName(name)) throw new Error(`bundle ${index + 1} has no usable name`);
  if (all.findIndex((each) => (each as LockEntry).name === name) < index)
    throw new Error(`${quote(name)} is there twice`);
  if (typeof source !== "string") throw new Error(`${quote(name)} has no source`);
  const isPinned = typeof pin === "string" && (COMMIT.test(pin) || INTEGRITY.test(pin));
  if (!isPinned && (pin !== undefined || !/^[./]/.test(source))) {
    throw new Error(`${quote(name)} is not pinned to a commit or a sha512 integrity`);
  }
  return { name, source, pin: isPinned ? pin : undefined, version: typeof version === "string" ? version : undefined };
}

export function readLock(roots: Roots, scope: Scope): LockEntry[] {
  return readLockFile(lockPath(roots, scope));
}

export function readLockFile(path: string): LockEntry[] {
  if (!existsSync(path)) return [];
  try {
    const { version, bundles } = JSON.parse(readUtf8(path, MAX_SOURCE_BYTES));
    if (version !== 1 || !Array.isArray(bundles)) throw new Error("it is not a list of bundles of version 1");
    if (bundles.length > MAX_BUNDLES) throw new Error(`it lists more than ${MAX_BUNDLES} bundles`);
    return bundles.map(checked);
  } catch (error) {
    throw new PawlError("LOCK_INVALID", `${path} cannot be used: ${messageOf(error)}`, {
      hint: "Fix the file (a merge conflict may have broken it), or delete it and add the bundles again.",
    });
  }
}

export function lockText(bundles: LockEntry[]): string {
  return `${JSON.stringify({ version: 1, bundles }, null, 2)}\n`;
}
