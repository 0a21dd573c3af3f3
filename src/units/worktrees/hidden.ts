// What no snapshot holds: the env files and secrets of bundles, and Pawl's own files.
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import type { Secrets } from "../../plan/secrets.ts";
import { bytesOf, DRAFT, statOf } from "../disk.ts";

const IN_NATIVE_BUNDLE = /(^|\/)\.pawl\/(env|secrets)(\/|$)/;
const WORKFLOW = /^(.*\/)?workflows\/(?!readme\.md$)[^/]+\.md$/i;
/** Many programs have an `env` or a `secrets` among their sources. */
const SOURCE_FILE = /\/[^./][^/]*\.(?!(env|md|txt|example|sample|pem|key)$)\w+$/;
const DATABASE = ["pawl.db", "pawl.db-wal", "pawl.db-shm"];

export interface Surroundings {
  top: string;
  tracked: string[];
  untracked: string[];
  secrets: Secrets;
  /** Pawl's state folder, which may be the user's bundle too. */
  state: string;
}

/** The files and folders to leave out beside those of any `.pawl`. A step decides this once, for all its snapshots. */
export function findHidden({ top, tracked, untracked, secrets: { sources }, state }: Surroundings): string[] {
  const inside = (folder: string): string[] => {
    const name = existsSync(folder) ? relative(top, realpathSync.native(folder)) : "..";
    return /^\.\.(\/|$)/.test(name) ? [] : [bytesOf(name)];
  };
  const bundles = new Set([
    ...[state, ...sources.flatMap((source) => source.bundles)].flatMap(inside),
    ...[...tracked, ...untracked].flatMap((name) => (WORKFLOW.test(name) ? [dirname(dirname(name))] : [])),
  ]);
  const folders = [...bundles]
    .flatMap((bundle) => [join(bundle, "env"), join(bundle, "secrets")])
    .filter((folder) => statOf(top, folder))
    .filter((folder) => !tracked.some((name) => name.startsWith(`${folder}/`) && SOURCE_FILE.test(name)));
  const files = [
    ...sources.flatMap(({ from }) => (typeof from === "string" ? [from] : [])),
    ...DATABASE.map((name) => join(state, name)),
  ].flatMap((path) => inside(dirname(path)).map((folder) => join(folder, bytesOf(basename(path)))));
  return [...new Set([...folders, ...files])];
}

export function isHidden(hidden: string[], name: string): boolean {
  return (
    IN_NATIVE_BUNDLE.test(name) ||
    basename(name) === DRAFT ||
    hidden.some((each) => name === each || name.startsWith(`${each}/`))
  );
}
