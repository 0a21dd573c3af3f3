// Creates a separate git folder for a copy. It borrows the source's objects and copies its settings, remotes and refs,
// so git works in it as usual. Unlike a linked worktree, it shares no stash, branch or setting that a unit could
// change.
import * as fs from "node:fs";
import { dirname, join, resolve } from "node:path";
import { gitContextOf, type Repository } from "./repository.ts";
import { type GitContext, git } from "./run.ts";

/** Matches git's own files. Anything else belongs to a tool, such as a filter's key or the Git LFS store. */
const GIT_OWN_FILE =
  /^([A-Z_]+|branches|commondir|config.*|description|gc\..*|gitdir|index.*|info|logs|modules|objects|packed-refs|pawl-.*|rebase-.*|refs|reftable|rr-cache|sequencer|shallow|sharedindex\..*|worktrees|.*\.lock)$/;
/** Matches the settings that describe the source folder itself, and includes, which git has already expanded. */
const NOT_COPIED =
  /^(core\.(bare|worktree|fsmonitor|splitindex|repositoryformatversion)|extensions\.(worktreeconfig|refstorage)|include(if)?\..*)$/;
const REMOTE_URL = /^remote\..*\.(push)?url$/;

function quoted(text: string): string {
  return `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
}

/**
 * Returns the repository's own settings, plus the user's settings that come from an included file, because `includeIf`
 * may choose that file by the repository's location.
 */
async function settingsOf(repo: GitContext): Promise<string> {
  const fields = (await git(repo, "config", "--list", "-z", "--show-scope", "--show-origin")).split("\0");
  const lines = ["[core]\n\trepositoryformatversion = 1\n\tbare = false\n"];
  let usersFile: string | undefined;
  for (let at = 0; at + 2 < fields.length; at += 3) {
    const [scope, origin, setting = ""] = fields.slice(at, at + 3);
    if (scope === "global") usersFile ??= origin;
    const [key = "", ...rest] = setting.split("\n");
    const isCopied = scope === "local" || scope === "worktree" || (scope === "global" && origin !== usersFile);
    if (!isCopied || NOT_COPIED.test(key)) continue;
    const given = rest.length === 0 ? "true" : rest.join("\n");
    const value = REMOTE_URL.test(key) && /^\.\.?\//.test(given) ? resolve(repo.cwd, given) : given;
    const [, section, subsection, name] = /^([^.]+)(?:\.(.*))?\.([^.]+)$/s.exec(key) ?? [];
    lines.push(
      `[${section}${subsection === undefined ? "" : ` ${quoted(subsection)}`}]\n\t${name} = ${quoted(value)}\n`,
    );
  }
  return lines.join("");
}

function write(gitDir: string, name: string, text: string): void {
  fs.mkdirSync(dirname(join(gitDir, name)), { recursive: true });
  fs.writeFileSync(join(gitDir, name), text);
}

/**
 * Creates the git folder with HEAD at `head` or on `branch`, and no index. Returns the branches that it starts with.
 */
export async function cloneGitDir(
  source: Repository,
  env: NodeJS.ProcessEnv,
  gitDir: string,
  { head, branch }: { head: string; branch?: string },
): Promise<string[]> {
  const repo = gitContextOf(source, env);
  const listing = git(repo, "for-each-ref", "--format=%(objectname) %(refname) %(symref)");
  const [settings, listed] = await Promise.all([settingsOf(repo), listing]);
  const refs = listed
    .split("\n")
    .map((line) => line.split(" "))
    .filter(([, name]) => name !== undefined && !/^refs\/(stash$|pawl\/|bisect\/|worktree\/)/.test(name));
  fs.rmSync(gitDir, { recursive: true, force: true });
  fs.mkdirSync(join(gitDir, "refs/heads"), { recursive: true, mode: 0o700 });
  write(gitDir, "config", settings);
  write(gitDir, "objects/info/alternates", `${join(source.common, "objects")}\n`);
  write(gitDir, "packed-refs", refs.flatMap(([id, name, target]) => (target ? [] : `${id} ${name}\n`)).join(""));
  for (const [, name = "", target] of refs) if (target) write(gitDir, name, `ref: ${target}\n`);
  if (branch && head) write(gitDir, `refs/heads/${branch}`, `${head}\n`);
  write(gitDir, "HEAD", head && !branch ? `${head}\n` : `ref: refs/heads/${branch ?? "main"}\n`);
  for (const from of new Set([source.common, source.gitDir])) {
    for (const name of fs.readdirSync(from)) {
      const [original, copy] = [join(from, name), join(gitDir, name)];
      if (name === "info" || name === "shallow") fs.cpSync(original, copy, { recursive: true, dereference: true });
      else if (!GIT_OWN_FILE.test(name) && !fs.existsSync(copy)) fs.symlinkSync(original, copy);
    }
  }
  return refs.flatMap(([, name = ""]) => (name.startsWith("refs/heads/") ? [name] : []));
}

/** Fetches commits from one git folder into another. Each refspec is `<from>:<to>`. */
export async function fetchFrom(into: GitContext, gitDir: string, refspecs: string[]): Promise<void> {
  const quiet = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"];
  if (refspecs.length > 0) await git(into, "fetch", ...quiet, "--no-prune", "--", gitDir, ...refspecs);
}
