// Stores the state of the checkout of a run's branch, and finds the work in it that has not reached the branch.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gitContextOf } from "../git/repository.ts";
import { commitOf, type GitContext, git, gitFields } from "../git/run.ts";
import { isHidden } from "../hidden.ts";
import type { WorkspaceServices } from "../services.ts";
import type { Store } from "../store/store.ts";
import { type Entry, isSameEntry } from "../store/trees.ts";

const UNPUSHED = "git rev-list -1 HEAD --not --remotes --tags";

/** The stored state of a checkout. The file is beside the checkout, and is written ahead of each change. */
export interface BranchRecord {
  /**
   * `gone` means that anything in the folder is a leftover. `filled` means that it has its files but `setup` has not
   * passed.
   */
  state: "gone" | "filled" | "ready";
  /**
   * How many times the folder has been created. This numbers the attempts of `setup`, so that the right one is adopted.
   */
  makings: number;
  /** The commit that it started from, and the branches that the repository had then. */
  base: string;
  branches: string[];
  /** The tip of the branch in the user's repository when Pawl last checked. */
  published: string;
  isCompleted?: boolean;
  /** The checkpoints from before and after `setup`, whose differences are never committed. */
  prepared?: { before: string; after: string };
  /** For a rerun that moved from the user's folder to a branch, the files that were uncommitted in that folder. */
  carried?: string[];
  /** For a run from another machine, its uncommitted files. They count as work even if `setup` also writes them. */
  arrived?: string[];
}

export function checkoutIn(runFolder: string): string {
  return join(runFolder, "checkout");
}

export function readBranchRecord(top: string): BranchRecord | undefined {
  return existsSync(`${top}.json`) ? JSON.parse(readFileSync(`${top}.json`, "utf8")) : undefined;
}

/** Returns the uncommitted names. A nested repository is listed as one name. */
export async function uncommittedIn(repo: GitContext): Promise<string[]> {
  const options = ["--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=none"];
  const names = (await gitFields(repo, ["status", ...options])).map((line) => line.slice(3).replace(/\/$/, ""));
  return names.filter((name) => !isHidden([], name));
}

/** Drops the names whose only change was made by `setup`. `now` is the checkout's current checkpoint. */
export function apartFromSetup(
  store: Store,
  { prepared, arrived = [] }: BranchRecord,
  now: string,
  names: string[],
): string[] {
  if (!prepared) return names;
  const [before, after, files] = [prepared.before, prepared.after, now].map((id) => store.read(id).files);
  const entryIn = (tree: string | undefined, name: string): Entry | undefined => {
    const found = store.trees.nearest(tree as string, name);
    return found?.isExact ? found.entry : undefined;
  };
  return names.filter((name) => {
    const made = entryIn(after, name);
    return (
      arrived.includes(name) || isSameEntry(entryIn(before, name), made) || !isSameEntry(entryIn(files, name), made)
    );
  });
}

/** Whether the checkout in a run's folder holds the only copy of some of the run's work. */
export async function holdsUnpublished({ env }: Pick<WorkspaceServices, "env">, runFolder: string): Promise<boolean> {
  const top = checkoutIn(runFolder);
  const [record, gitDir] = [readBranchRecord(top), join(top, ".git")];
  if (record?.state !== "ready" || !existsSync(gitDir)) return false;
  const repo = gitContextOf({ top, gitDir }, env);
  const unpushed = await git(repo, "submodule", "foreach", "-q", "--recursive", UNPUSHED).catch(() => "");
  if (unpushed !== "") return true;
  if (record.isCompleted) return false;
  return (await commitOf(repo, "HEAD")) !== record.published || (await uncommittedIn(repo)).length > 0;
}
