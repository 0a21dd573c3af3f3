import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { shellWord } from "../../base/shell.ts";
import type { Origin } from "./origin.ts";
import type { WorktreeRequest } from "./types.ts";

/** All that is known of one worktree. It lies beside the worktree, outlasts it, and is written before what it tells of. */
export interface WorktreeRecord {
  runId: string;
  name: string;
  origin: Origin;
  /** `gone`: whatever is in its folder is a leftover. `filled`: it has its files, and `setup` has not passed. */
  state: "gone" | "filled" | "ready";
  /** How often it has been made. Each time has a `setup` of its own to adopt. */
  makings: number;
  /** The commit that holds its files: the origin, until work is committed. */
  work: string;
  /** Its HEAD when work was last committed. */
  head: string;
  /** A unit may have written in it since. */
  inUse?: boolean;
  /** `gc` removed it while it was in use, so whoever was given its path may still write there. */
  collected?: boolean;
  /** Repositories inside it in which it has work, which no commit of this repository can hold. All names here are sealed. */
  nested?: string[];
  /** The files of its work that only their owner may read, which git does not note. */
  privates?: string[];
  /** What `pawl land` needs to run `setup` and the check. `context` is the path of a file. */
  accepted?: Omit<WorktreeRequest, "context"> & { context: string };
  /** The checks of merged trees so far, and the tree of one that has not ended. */
  checks?: { count: number; tree?: string };
  /** Files are being written, to take the user's folder from one commit to the other. */
  writing?: { before: string; after: string; conflicts: string[] };
  outcome?: "landed" | "skipped";
  /** The files that it landed with conflicts. */
  conflicts?: string[];
}

export function worktreesFolder(runFolder: string): string {
  return join(runFolder, "worktrees");
}

export function readRecord(file: string): WorktreeRecord | undefined {
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : undefined;
}

export function readRecords(runFolder: string): WorktreeRecord[] {
  const folder = worktreesFolder(runFolder);
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".json")) : [];
  return names.flatMap((name) => readRecord(join(folder, name)) ?? []);
}

/** How a command line names a unit. */
export function unitWords({ runId, name }: Pick<WorktreeRecord, "runId" | "name">): string {
  return `${runId} ${shellWord(name)}`;
}
