import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { statOf } from "../../base/files.ts";
import type { Roots } from "../bundles.ts";
import { entriesOf } from "../disk.ts";
import { lockNotesOf, storeOf, withRoot } from "./added.ts";
import { lockPath, readLockFile, SCOPES } from "./lock.ts";

/** A fetched version of a bundle. */
export interface Version {
  name: string;
  root: string;
}

/**
 * A new version is kept this long, because it is fetched before its lock file names it, and `update --dry-run` fetches
 * for later.
 */
const GRACE_MS = 24 * 3_600_000;

/** Returns the caller's lock files, and every other that has been read on this machine and is still there. */
function knownLocks(roots: Roots): string[] {
  const notes = lockNotesOf(roots);
  const noted = entriesOf(notes).map(({ name }) => readFileSync(join(notes, name), "utf8"));
  return [...SCOPES.map((scope) => lockPath(roots, scope)), ...noted].filter((path) => existsSync(path));
}

function fetchedVersions(roots: Roots): Version[] {
  const store = storeOf(roots);
  return entriesOf(store).flatMap(({ name }) =>
    entriesOf(join(store, name)).map((version) => ({ name, root: join(store, name, version.name) })),
  );
}

/**
 * Returns the versions that no lock file pins and no record mentions. `records` is the text of whatever may hold a path
 * into one: the plans and inputs of the runs and schedules that are kept. Nothing is listed while a lock file is
 * damaged.
 */
export function unusedVersions(roots: Roots, records: Iterable<string>, now: number = Date.now()): Version[] {
  let pinned: Set<string>;
  try {
    const locked = knownLocks(roots).flatMap(readLockFile);
    pinned = new Set(locked.map((bundle) => withRoot(roots, "project", bundle).root));
  } catch {
    return [];
  }
  const isOld = ({ root }: Version): boolean => now - (statOf(root)?.ctimeMs ?? now) > GRACE_MS;
  let unused = fetchedVersions(roots).filter((version) => !pinned.has(version.root) && isOld(version));
  if (unused.length === 0) return unused;
  // Search for the folder's name, a hash, because it is the same however a record spells the path.
  for (const text of records) unused = unused.filter(({ root }) => !text.includes(basename(root)));
  return unused;
}
