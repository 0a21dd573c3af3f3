// Opens the workspace of a run. Other modules load only when git is needed, because start-up is most of a short run.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { noFiles } from "./no-files.ts";
import type { MachineServices, Workspaces } from "./open.ts";
import { CHECKPOINTS_FILE } from "./store/file.ts";
import type { RunFiles, RunWorkspace } from "./types.ts";

function hasGitAbove(folder: string): boolean {
  return existsSync(join(folder, ".git")) || (dirname(folder) !== folder && hasGitAbove(dirname(folder)));
}

export class LazyWorkspaces {
  readonly #machine: MachineServices;
  #loading: Promise<Workspaces> | undefined;

  constructor(machine: MachineServices) {
    this.#machine = machine;
  }

  load(): Promise<Workspaces> {
    this.#loading ??= import("./open.ts").then(({ Workspaces }) => new Workspaces(this.#machine));
    return this.#loading;
  }

  async open(run: RunFiles): Promise<RunWorkspace> {
    const isInGit = hasGitAbove(run.folder);
    const tracked = run.input && (isInGit || run.input.branch) ? await (await this.load()).tracked(run) : undefined;
    const hasStore = (): boolean => existsSync(join(this.#machine.folders.root, "..", CHECKPOINTS_FILE));
    // Even a run that takes no turn must not start on a half-written folder.
    if (!tracked && isInGit && hasStore()) await (await this.load()).recoverWrites();
    return tracked ?? this.#untracked(run);
  }

  /**
   * Returns a workspace that takes no turn and no checkpoints of steps. Gates and worktrees still use git if they can.
   */
  #untracked(run: RunFiles): RunWorkspace {
    let opening: Promise<ReturnType<Workspaces["snapshots"]>> | undefined;
    const snapshots = (): NonNullable<typeof opening> => (opening ??= this.load().then((all) => all.snapshots(run)));
    return {
      ...noFiles(run.folder),
      snapshot: async (folder) => (hasGitAbove(folder) ? (await snapshots()).take(folder) : null),
      diff: async (comparisons) => (await snapshots()).diff(comparisons),
      isSame: async (a, b) => (await snapshots()).isSame(a, b),
      worktree: async (spec) => (await snapshots()).worktree(spec),
    };
  }
}
