// What is known of the checkout of a run's branch, and what in it has not reached the branch.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { placeIn } from "../git/repository.ts";
import { commitOf, type GitContext, git, gitFields } from "../git/run.ts";
import { isHidden } from "../hidden.ts";
import type { Store } from "../store/store.ts";
import { type Entry, isSameEntry } from "../store/trees.ts";
import type { Tools } from "../tools.ts";

const UNPUSHED = "git rev-list -1 HEAD --not --remotes --tags";

/** Lies beside the checkout, and is written before what it tells of. */
export interface BranchRecord {
  /** `gone`: whatever is in its folder is a leftover. `filled`: it has its files, and `setup` has not passed. */
  state: "gone" | "filled" | "ready";
  /** How often it has been made. Each time has a `setup` of its own to adopt. */
  makings: number;
  /** The commit that it started from, and the branches that the repository had then. */
  base: string;
  branches: string[];
  /** Where the branch stood in the user's repository when Pawl last looked. */
  published: string;
  isCompleted?: boolean;
  /** The checkpoints from before and after `setup`, whose differences are never committed. */
  prepared?: { before: string; after: string };
  /** For a rerun that left the user's folder: the files that were uncommitted there. */
  carried?: string[];
  /** For a run that came from another machine: the files that were its uncommitted work, whatever `setup` does to them. */
  arrived?: string[];
}

export function checkoutIn(runFolder: string): string {
  return join(runFolder, "checkout");
}

export function readBranchRecord(top: string): BranchRecord | undefined {
  return existsSync(`${top}.json`) ? JSON.parse(readFileSync(`${top}.json`, "utf8")) : undefined;
}

/** A repository inside is named as a whole. */
export async function uncommittedIn(place: GitContext): Promise<string[]> {
  const options = ["--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=none"];
  const names = (await gitFields(place, ["status", ...options])).map((line) => line.slice(3).replace(/\/$/, ""));
  return names.filter((name) => !isHidden([], name));
}

/** Of uncommitted names, those that are not just as `setup` left them. `now` is the checkout's checkpoint. */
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

/** Whether the checkout in a run's folder is all that holds some of the run's work. */
export async function holdsUnpublished({ env }: Pick<Tools, "env">, runFolder: string): Promise<boolean> {
  const top = checkoutIn(runFolder);
  const [record, gitDir] = [readBranchRecord(top), join(top, ".git")];
  if (record?.state !== "ready" || !existsSync(gitDir)) return false;
  const place = placeIn({ top, gitDir }, env);
  const unpushed = await git(place, "submodule", "foreach", "-q", "--recursive", UNPUSHED).catch(() => "");
  if (unpushed !== "") return true;
  if (record.isCompleted) return false;
  return (await commitOf(place, "HEAD")) !== record.published || (await uncommittedIn(place)).length > 0;
}
