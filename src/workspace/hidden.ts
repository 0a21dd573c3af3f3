// Finds the env files and secrets of bundles, which are left out of every worktree and diff.
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import type { Secrets } from "../plan/secrets.ts";
import { bytesOf, lstatOf, TEMP_FILE, textOf } from "./disk.ts";
import { type GitContext, gitFields } from "./git/run.ts";

const IN_NATIVE_BUNDLE = /(^|\/)\.pawl\/(env|secrets)(\/|$)/;
const WORKFLOW = /^(.*\/)?workflows\/(?!readme\.md$)[^/]+\.md$/i;
/** Matches source code, since many programs have a source folder named `env` or `secrets`. */
const SOURCE_FILE = /\/[^./][^/]*\.(?!(env|md|txt|example|sample|pem|key)$)\w+$/;

/** Converts paths to names in a checkout, dropping those that are outside it. */
export function namesIn(top: string, paths: string[]): string[] {
  return paths.flatMap((path) => {
    const name = existsSync(dirname(path))
      ? relative(top, join(realpathSync.native(dirname(path)), basename(path)))
      : "..";
    return /^\.\.(\/|$)/.test(name) ? [] : [bytesOf(name)];
  });
}

export function envFilesOf({ sources }: Secrets): string[] {
  return sources.flatMap(({ from }) => (typeof from === "string" ? [from] : []));
}

/**
 * Returns the files and folders to hide, apart from those under a `.pawl` folder, which `isHidden` always matches.
 * Pawl's state folder is checked too, because it may double as the user's bundle.
 */
export async function findHidden(top: GitContext, files: string[], secrets: Secrets, state: string): Promise<string[]> {
  const known = [state, ...secrets.sources.flatMap(({ bundles }) => bundles)];
  const parts = (bundle: string): string[] => [join(bundle, "env"), join(bundle, "secrets")];
  const found = files.flatMap((name) => (WORKFLOW.test(name) ? parts(dirname(dirname(name))) : []));
  const folders = [...new Set([...namesIn(top.cwd, known.flatMap(parts)), ...found])].filter((folder) =>
    lstatOf(top.cwd, folder),
  );
  const paths = folders.map((folder) => `:(literal)${textOf(folder)}`);
  const tracked = paths.length > 0 ? await gitFields(top, ["ls-files", "-z", "--", ...paths]) : [];
  const hasSources = (folder: string): boolean =>
    tracked.some((name) => name.startsWith(`${folder}/`) && SOURCE_FILE.test(name));
  return [...folders.filter((folder) => !hasSources(folder)), ...namesIn(top.cwd, envFilesOf(secrets))];
}

export function isHidden(hidden: string[], name: string): boolean {
  return (
    IN_NATIVE_BUNDLE.test(name) ||
    basename(name) === TEMP_FILE ||
    hidden.some((each) => name === each || name.startsWith(`${each}/`))
  );
}
