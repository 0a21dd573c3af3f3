import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { shellWord } from "../../base/shell.ts";
import type { Command } from "../../plan/plan.ts";
import type { Secrets } from "../../plan/secrets.ts";
import type { UnitRequest } from "../../process/unit.ts";
import type { Repository } from "../git/repository.ts";

export const RECORD_FORMAT = 2;

/** The workspace that a worktree was cut from, as it stood when the step began. */
export interface Origin extends Repository {
  checkpoint: string;
  /** The git folder of the user's own repository, which outlasts a parent that is itself a copy. */
  home: string;
  hidden: string[];
  secrets: Secrets;
}

/** All that is known of one worktree. It lies beside the worktree, outlasts it, and is written before what it tells of. */
export interface WorktreeRecord {
  format: typeof RECORD_FORMAT;
  runId: string;
  /** The top-level run, which its checkpoints go with. */
  rootId: string;
  name: string;
  /** The name of its journal. */
  path: string;
  origin: Origin;
  gitDir: string;
  setup?: Command;
  copy?: string[];
  /** `gone`: whatever is in its folder is a leftover. `filled`: it has its files, and `setup` has not passed. */
  state: "gone" | "filled" | "ready";
  /** How often it has been made. Each time has a `setup` of its own to adopt. */
  makings: number;
  /** The checkpoints from before and after `setup`, whose differences are nobody's work. */
  prepared?: { before: string; after: string };
  /** The branches that its git folder started with. Missing while it has no git folder. */
  branches?: string[];
  /** How the paths of the spools of its processes begin. */
  spools: string[];
  /** The checkpoint of its work as it was last kept. */
  work: string;
  /** The commit of its `work` ref, and the last HEAD of its own whose history holds no secret. */
  commit?: string;
  head: string;
  /** A unit may have written in it since. */
  inUse?: boolean;
  /** `gc` removed it while it was in use, so whoever was given its path may still write there. */
  collected?: boolean;
  /** What `pawl land` needs to run `setup` and the check. `context` is the path of a file. */
  accepted?: Omit<UnitRequest, "context"> & { context: string };
  /** The checks of merged files so far, and the files of one that has not ended. */
  checks?: { count: number; files?: string };
  outcome?: "landed" | "skipped";
  /** The files that it landed with conflicts. */
  conflicts?: string[];
}

export function worktreesFolder(runFolder: string): string {
  return join(runFolder, "worktrees");
}

/** It may be of an earlier format. */
export function readRecord(file: string): WorktreeRecord | undefined {
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : undefined;
}

export function recordFiles(runFolder: string): string[] {
  const folder = worktreesFolder(runFolder);
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".json")) : [];
  return names.map((name) => join(folder, name));
}

/** How a command line names a unit. */
export function unitWords({ runId, name }: Pick<WorktreeRecord, "runId" | "name">): string {
  return `${runId} ${shellWord(name)}`;
}
