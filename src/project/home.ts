import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { platform } from "../base/platform/index.ts";

export type Environment = Record<string, string | undefined>;

/** Returns where the user's configuration and Pawl's own state are kept. */
export function homeFolders(env: Environment): { config: string; state: string } {
  if (env.PAWL_HOME) return { config: resolve(env.PAWL_HOME), state: resolve(env.PAWL_HOME) };
  return platform.folders(env.HOME || homedir(), env);
}

const PROJECT_MARKS = ["pawl.yaml", ".pawl", ".git"];

/** Returns the nearest folder, from `cwd` upward, that looks like the top of a project; else `cwd` itself. */
export function projectRoot(cwd: string): string {
  for (let folder = cwd; ; folder = dirname(folder)) {
    if (PROJECT_MARKS.some((mark) => existsSync(join(folder, mark)))) return folder;
    if (dirname(folder) === folder) return cwd;
  }
}
