// A sandbox works in a git folder of its own, mounted over the real one. Making hooks and settings read-only would not
// do: a written `commondir` runs a command in the user's next `git status`, and the stash and branches could be destroyed.
import * as fs from "node:fs";
import { join, relative, resolve } from "node:path";
import { cloneGitDir } from "../../workspace/git/clone.ts";
import { gitContextOf, type Repository } from "../../workspace/git/repository.ts";
import { commitOf, gitFields, gitWord } from "../../workspace/git/run.ts";
import { withoutCredentials } from "../credentials.ts";
import { isWithin, realPathOf, textIn } from "../paths.ts";
import type { Mount } from "./mounts.ts";

/** These entries hold the state of a merge, a cherry-pick or a rebase that is in progress. */
const IN_PROGRESS = [
  "MERGE_HEAD",
  "MERGE_MSG",
  "MERGE_MODE",
  "CHERRY_PICK_HEAD",
  "REVERT_HEAD",
  "REBASE_HEAD",
  "rebase-merge",
  "rebase-apply",
  "sequencer",
];

/** The repository's state when the sandbox started. */
export interface GitStart {
  repository: Repository;
  /** The text of HEAD. */
  head: string;
  branches: Record<string, string>;
  inProgress: string[];
}

export const privateGitIn = (scratch: string): string => join(scratch, "git");
export const firstIndexIn = (scratch: string): string => join(scratch, "index");

/** The commit of each branch in a folder that keeps its refs as files. It runs no git, so it follows no setting there. */
export function branchesIn(gitDir: string): Record<string, string> {
  const packed = textIn(join(gitDir, "packed-refs")).matchAll(/^([\da-f]{40,64}) (refs\/heads\/.+)$/gm);
  return {
    ...Object.fromEntries(Array.from(packed, ([, id, name]) => [name, id])),
    ...looseRefsIn(gitDir, "refs/heads"),
  };
}

/** The object id of each ref under `prefix` that is stored as a file of its own. */
export function looseRefsIn(gitDir: string, prefix: string): Record<string, string> {
  const folder = join(gitDir, prefix);
  const refs: Record<string, string> = {};
  for (const name of fs.existsSync(folder) ? fs.readdirSync(folder, { recursive: true, encoding: "utf8" }) : []) {
    const id = textIn(join(folder, name)).trim();
    if (/^[\da-f]{40,64}$/.test(id) && !name.endsWith(".lock")) refs[`${prefix}/${name}`] = id;
  }
  return refs;
}

/** Returns the object folders that this one borrows from, directly or indirectly. */
function alternatesOf(objects: string, depth = 0): string[] {
  const lines = textIn(join(objects, "info/alternates")).split("\n");
  const alternates = lines.flatMap((line) => (line && depth < 5 && realPathOf(resolve(objects, line))) || []);
  return alternates.flatMap((alternate) => [alternate, ...alternatesOf(alternate, depth + 1)]);
}

/** Copies with timestamps, because git compares the index's time with its files' times to detect changes. */
function copy(from: string, to: string): void {
  if (fs.existsSync(from)) fs.cpSync(from, to, { recursive: true, preserveTimestamps: true });
}

/**
 * Mounts the folders that tools keep in the git folder. The copy has them as links, which would point into the copy
 * once it is mounted.
 */
function toolMounts({ gitDir, common }: Repository, own: string): Mount[] {
  const links = fs.readdirSync(own, { withFileTypes: true }).filter((entry) => entry.isSymbolicLink());
  const mounts = links.flatMap(({ name }): Mount[] => {
    const from = realPathOf(join(own, name));
    fs.unlinkSync(join(own, name));
    if (from && name === "hooks")
      fs.cpSync(from, join(own, name), {
        recursive: true,
        filter: (path) => !path.endsWith(".sample") && fs.existsSync(path),
        dereference: true,
      });
    return from && name !== "hooks" ? [{ kind: name === "lfs" ? "write" : "read", at: join(gitDir, name), from }] : [];
  });
  const modules = realPathOf(join(gitDir, "modules"));
  const objects = join(common, "objects");
  return [
    ...mounts,
    ...(modules ? [{ kind: "read", at: modules, from: modules } as const] : []),
    { kind: "read", at: join(gitDir, "borrowed"), from: objects },
    ...alternatesOf(objects).map((at): Mount => ({ kind: "read", at, from: at })),
  ];
}

/** Tells git to ignore the hidden files, so that it does not see them as deleted or emptied. */
async function ignoreHiddenFiles(repository: Repository, own: string, hidden: string[]): Promise<void> {
  const { top } = repository;
  const names = hidden.filter((path) => path !== top && isWithin(path, top)).map((path) => relative(top, path));
  if (names.length === 0) return;
  fs.mkdirSync(join(own, "info"), { recursive: true });
  fs.appendFileSync(
    join(own, "info/exclude"),
    names.map((name) => `\n/${name.replace(/[*?[\\]/g, "\\$&")}\n`).join(""),
  );
  const place = gitContextOf(repository, { ...process.env, GIT_INDEX_FILE: join(own, "index") });
  const tracked = await gitFields(place, ["ls-files", "-z", "--", ...names.map((name) => `:(literal)${name}`)]);
  if (tracked.length > 0) await gitFields(place, ["update-index", "--skip-worktree", "-z", "--stdin"], tracked);
}

export async function makePrivateGit(
  repository: Repository,
  scratch: string,
  hidden: string[],
): Promise<{ start: GitStart; mounts: Mount[] }> {
  const { top, gitDir } = repository;
  const own = privateGitIn(scratch);
  const place = gitContextOf(repository, process.env);
  const [commit, ref] = await Promise.all([
    commitOf(place, "HEAD"),
    gitWord(place, "symbolic-ref", "--quiet", "HEAD"),
    cloneGitDir(repository, process.env, own, { head: "" }),
  ]);
  const head = ref ? `ref: ${ref}` : commit;
  fs.writeFileSync(join(own, "HEAD"), `${head}\n`);
  fs.writeFileSync(join(own, "config"), withoutCredentials(textIn(join(own, "config"))));
  fs.writeFileSync(join(own, "objects/info/alternates"), `${join(gitDir, "borrowed")}\n`);
  const present = fs.readdirSync(gitDir);
  const inProgress = IN_PROGRESS.filter((name) => present.includes(name));
  const indexes = present.filter((name) => /^(index$|sharedindex\.)/.test(name));
  for (const name of [...indexes, ...inProgress]) copy(join(gitDir, name), join(own, name));
  await ignoreHiddenFiles(repository, own, hidden);
  copy(join(own, "index"), firstIndexIn(scratch));
  const pointer = join(top, ".git");
  const mounts: Mount[] = [
    ...(fs.lstatSync(pointer).isFile() ? [{ kind: "read", at: pointer, from: pointer } as const] : []),
    { kind: "write", at: gitDir, from: own },
    ...toolMounts(repository, own),
  ];
  return { start: { repository, head, branches: branchesIn(own), inProgress }, mounts };
}
