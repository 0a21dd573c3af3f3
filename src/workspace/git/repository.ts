import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { PawlError } from "../../base/errors.ts";
import { GIT_PLACE } from "../../process/environment.ts";
import { type GitContext, git, gitWord } from "./run.ts";

/** The first version with `merge-tree --write-tree`. */
const OLDEST_GIT = "2.38";

/** A checkout, and the folder in it that was asked about. */
export interface Repository {
  top: string;
  /** The path from the top to that folder. It is empty or ends in a slash. */
  prefix: string;
  gitDir: string;
  /** The git folder that all worktrees of the repository share. */
  common: string;
}

/** Removes the variables that git sets for a hook, which would point git at another index or checkout. */
export function gitEnvironment(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !GIT_PLACE.test(name)));
}

/** Names the git folder explicitly, so that git does not find an outer repository if a unit has deleted `.git`. */
export function gitContextOf({ top, gitDir }: Pick<Repository, "top" | "gitDir">, env: NodeJS.ProcessEnv): GitContext {
  return { cwd: top, env: { ...env, GIT_DIR: gitDir, GIT_WORK_TREE: top } };
}

/** Returns a context for commands that need no work tree, so it works even after the checkout is removed. */
export function bareGitContext(gitDir: string, env: NodeJS.ProcessEnv): GitContext {
  return { cwd: gitDir, env: { ...env, GIT_DIR: gitDir } };
}

/** Whether a folder belongs to this checkout, rather than to a nested or unrelated one. */
export function isInCheckout(top: string, folder: string): boolean {
  if (folder === top) return true;
  const isBelow = folder.startsWith(`${top}/`) && !existsSync(join(folder, ".git"));
  return isBelow && isInCheckout(top, dirname(folder));
}

/** Finds the repository of a folder. Returns undefined if git does not track the folder or is not installed. */
export async function locate(repo: GitContext): Promise<Repository | undefined> {
  const questions = ["--show-toplevel", "--show-prefix", "--absolute-git-dir", "--git-common-dir"];
  try {
    const answers = await git(repo, "rev-parse", "--path-format=absolute", ...questions);
    const [top = "", prefix = "", gitDir = "", common = ""] = answers.split("\n");
    return prefix && (await git(repo, "check-ignore", ".")) ? undefined : { top, prefix, gitDir, common };
  } catch (error) {
    const { message, cause } = error as PawlError;
    // Git has one exit code for every fatal error, so only the message tells these cases from a damaged repository.
    const isOutside = /not a git repository|must be run in a work tree/.test(message);
    if (isOutside || (cause as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw error;
  }
}

/** Throws unless the folder can be copied. In the error, `who` needs the copy and `otherwise` is the alternative. */
export async function requireRepository(repo: GitContext, who: string, otherwise: string): Promise<Repository> {
  const [repository, printed] = await Promise.all([locate(repo), gitWord(repo, "version").catch(() => "")]);
  if (!repository) {
    throw new PawlError("NOT_A_REPOSITORY", `${who} needs a git repository, and git does not track ${repo.cwd}`, {
      hint: `Run it in a git repository (\`git init\` is enough), or ${otherwise}.`,
    });
  }
  const version = /[\d.]+/.exec(printed)?.[0] ?? "";
  if (version.localeCompare(OLDEST_GIT, "en", { numeric: true }) >= 0) return repository;
  throw new PawlError("GIT_TOO_OLD", `${who} needs git ${OLDEST_GIT} or later, and this is ${version}`, {
    hint: "Install a newer git.",
  });
}
