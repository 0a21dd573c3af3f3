import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { shellWord } from "../../base/shell.ts";
import type { Command } from "../../plan/plan.ts";
import type { Secrets } from "../../plan/secrets.ts";
import type { UnitRequest } from "../../process/unit.ts";
import type { Repository } from "../git/repository.ts";

export const RECORD_FORMAT = 2;

/** The workspace that a worktree was created from, as it was when the step began. */
export interface Origin extends Repository {
  checkpoint: string;
  /** The git folder of the user's own repository, which outlasts a parent that is itself a copy. */
  home: string;
  hidden: string[];
  secrets: Secrets;
}

/**
 * The stored state of one worktree. The file is beside the worktree, outlives it, and is written ahead of each change.
 */
export interface WorktreeRecord {
  format: typeof RECORD_FORMAT;
  runId: string;
  /** The top-level run, which owns the checkpoints. */
  rootId: string;
  name: string;
  /** The name of the worktree's journal. */
  path: string;
  origin: Origin;
  gitDir: string;
  setup?: Command;
  copy?: string[];
  /**
   * `gone` means that anything in the folder is a leftover. `filled` means that it has its files but `setup` has not
   * passed.
   */
  state: "gone" | "filled" | "ready";
  /**
   * How many times the folder has been created. This numbers the attempts of `setup`, so that the right one is adopted.
   */
  makings: number;
  /** The checkpoints from before and after `setup`. Their differences do not count as work. */
  prepared?: { before: string; after: string };
  /** The branches that the git folder started with. It is undefined while there is no git folder. */
  branches?: string[];
  /** The path prefixes of the spools of the worktree's processes. */
  spools: string[];
  /** The checkpoint of the work that was last saved. */
  work: string;
  /** `commit` is the target of the `work` ref. `head` is the worktree's last HEAD whose history holds no secret. */
  commit?: string;
  head: string;
  /** A unit may have written in the folder since the work was saved. */
  inUse?: boolean;
  /** `gc` removed the folder while it was in use, so whoever has its path may still write there. */
  collected?: boolean;
  /** What `pawl land` needs to run `setup` and the check. `context` is the path of a file. */
  accepted?: Omit<UnitRequest, "context"> & { context: string };
  /** How many checks of merged files have started, and the files of one that has not ended. */
  checks?: { count: number; files?: string };
  outcome?: "landed" | "skipped";
  /** The files that landed with conflicts. */
  conflicts?: string[];
}

export function worktreesFolder(runFolder: string): string {
  return join(runFolder, "worktrees");
}

/** Reads a record, which may be in an earlier format. */
export function readRecord(file: string): WorktreeRecord | undefined {
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : undefined;
}

export function recordFiles(runFolder: string): string[] {
  const folder = worktreesFolder(runFolder);
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".json")) : [];
  return names.map((name) => join(folder, name));
}

/** Returns the command-line arguments that name a unit. */
export function unitArguments({ runId, name }: Pick<WorktreeRecord, "runId" | "name">): string {
  return `${runId} ${shellWord(name)}`;
}
