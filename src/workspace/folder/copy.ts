// Makes a faithful copy of a checkpoint: the same bytes, modes, HEAD and index, in a git folder of its own.
import * as fs from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { bytesOf, parentsOf, pathOf, textOf } from "../disk.ts";
import { cloneGitDir } from "../git/clone.ts";
import { gitContextOf, locate, type Repository } from "../git/repository.ts";
import { commitOf, type GitContext, git, gitFields, gitWord } from "../git/run.ts";
import { restage } from "../git/state.ts";
import type { WorkspaceServices } from "../services.ts";
import type { Checkpoint } from "../store/store.ts";
import { type Change, EMPTY_TREE, type Entry } from "../store/trees.ts";
import { createEntry } from "./files.ts";

const FILES_PER_YIELD = 2000;

/** Builds the index of a new git folder. The files must already exist. */
async function makeIndex(
  services: WorkspaceServices,
  repo: GitContext,
  { head, staged }: Pick<Checkpoint, "head" | "staged">,
): Promise<void> {
  if (head) await git(repo, "read-tree", head);
  await restage(repo, services.store, head, EMPTY_TREE, staged);
}

async function copyRepositories(
  services: WorkspaceServices,
  source: Repository,
  top: string,
  all: Checkpoint["repositories"],
): Promise<void> {
  for (const [name, wanted] of Object.entries(all)) {
    const [from, to] = [join(source.top, textOf(name)), join(top, textOf(name))];
    const inner = fs.existsSync(join(from, ".git")) ? await locate({ cwd: from, env: services.env }) : undefined;
    if (!inner) continue;
    const head = wanted && (await commitOf(gitContextOf(inner, services.env), wanted));
    await cloneGitDir(inner, services.env, join(to, ".git"), { head });
    const repo = gitContextOf({ top: to, gitDir: join(to, ".git") }, services.env);
    await makeIndex(services, repo, { head, staged: EMPTY_TREE });
  }
}

export interface CopyRequest {
  source: Repository;
  copy: Repository;
  checkpoint: Checkpoint;
  /** The branch to check out. Without one, HEAD is detached. */
  branch?: string;
  /** The copy's git folder already exists, from the last time that the copy had files. */
  hasGitDir?: boolean;
  isLeftOut?(name: string): boolean;
}

export interface Copied {
  written: Change[];
  leftOut: string[];
  /** The branches that a new git folder starts with. */
  branches?: string[];
}

/** Fills an empty folder with a copy of the checkpoint. */
export async function makeCopy(services: WorkspaceServices, request: CopyRequest): Promise<Copied> {
  const { source, copy, checkpoint, branch, hasGitDir, isLeftOut = () => false } = request;
  const { objects, trees } = services.store;
  const repo = gitContextOf(copy, services.env);
  const all = trees.changes(EMPTY_TREE, checkpoint.files);
  const written = all.filter(({ name }) => !isLeftOut(name));
  fs.mkdirSync(resolve(copy.top, copy.prefix), { recursive: true });

  async function makeGitDir(): Promise<string[]> {
    const branches = await cloneGitDir(source, services.env, copy.gitDir, { head: checkpoint.head, branch });
    await makeIndex(services, repo, checkpoint);
    return branches;
  }

  async function writeFiles(): Promise<void> {
    const folders = new Set([...written.map(({ name }) => dirname(name)), ...checkpoint.folders]);
    for (const folder of folders) fs.mkdirSync(pathOf(copy.top, folder), { recursive: true });
    for (const [index, { name, to }] of written.entries()) {
      createEntry(pathOf(copy.top, name), to as Entry, objects);
      if (index % FILES_PER_YIELD === FILES_PER_YIELD - 1) await yieldToEventLoop();
    }
  }

  // Wait for both before reporting a failure, because the caller then removes the folder.
  const [making, writing] = [hasGitDir ? undefined : makeGitDir(), writeFiles()];
  await Promise.allSettled([making, writing]);
  const [branches] = await Promise.all([making, writing]);
  if (dirname(copy.gitDir) !== copy.top) fs.writeFileSync(join(copy.top, ".git"), `gitdir: ${copy.gitDir}\n`);
  await copyRepositories(services, source, copy.top, checkpoint.repositories);
  const leftOut = written.length < all.length ? all.map(({ name }) => name).filter(isLeftOut) : [];
  await hideAbsent(repo, leftOut);
  // Until the index is refreshed, commands such as `git diff-index` report every file as changed.
  await git(repo, "update-index", "-q", "--unmerged", "--refresh").catch(() => {});
  return { written, leftOut, branches };
}

/** Marks the tracked files that the copy lacks on purpose, so that they are not committed as deleted. */
async function hideAbsent(repo: GitContext, leftOut: string[]): Promise<void> {
  if (fs.existsSync(join(repo.env.GIT_DIR as string, "info/sparse-checkout"))) {
    const isSparse = await gitWord(repo, "config", "--type=bool", "core.sparseCheckout");
    if (isSparse === "true") await git(repo, "sparse-checkout", "reapply");
  }
  const tracked = new Set(leftOut.length > 0 ? await gitFields(repo, ["ls-files", "-z"]) : []);
  const names = leftOut.filter((name) => tracked.has(name));
  if (names.length > 0) await gitFields(repo, ["update-index", "--skip-worktree", "-z", "--stdin"], names);
}

/**
 * Copies files that git ignores, such as `.env`, skipping paths that do not exist. Each is added to the copy's
 * `info/exclude`, so that no commit there can publish it.
 */
export function copyIgnored(from: string, copy: Repository, paths: string[]): void {
  for (const path of paths.filter((each) => fs.existsSync(resolve(from, each)))) {
    const to = resolve(copy.top, copy.prefix, path);
    const name = relative(copy.top, to);
    // A symbolic link among the parent folders could lead out of the copy.
    const isLinked = parentsOf(bytesOf(name)).some((folder) =>
      fs.lstatSync(pathOf(copy.top, folder), { throwIfNoEntry: false })?.isSymbolicLink(),
    );
    if (isLinked) continue;
    fs.cpSync(fs.realpathSync(resolve(from, path)), to, { recursive: true, force: false, verbatimSymlinks: true });
    fs.mkdirSync(join(copy.gitDir, "info"), { recursive: true });
    fs.appendFileSync(join(copy.gitDir, "info/exclude"), `\n/${name.replace(/[\\*?[ ]/g, "\\$&")}\n`);
  }
}
