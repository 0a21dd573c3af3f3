// Opens the workspaces of all runs on this machine.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { startOfBranch } from "./branch/start.ts";
import { BranchWorkspace } from "./branch/workspace.ts";
import { Folder, unfinishedWrites } from "./folder/folder.ts";
import { FolderWorkspace } from "./folder-workspace.ts";
import { bareGitContext, gitEnvironment, locate, requireRepository } from "./git/repository.ts";
import { git } from "./git/run.ts";
import { envFilesOf, findHidden, isHidden, namesIn } from "./hidden.ts";
import { openStores } from "./open-stores.ts";
import type { WorkspaceServices } from "./services.ts";
import { type ParentWorkspace, Snapshots } from "./snapshots.ts";
import { Store } from "./store/store.ts";
import { EMPTY_TREE } from "./store/trees.ts";
import { endTurns } from "./turns.ts";
import type { BranchInput, RunFiles, WorktreeSpec } from "./types.ts";
import { Checkout, recordFileOf } from "./worktrees/checkout.ts";
import { type Origin, RECORD_FORMAT, readRecord, recordFiles } from "./worktrees/record.ts";
import { WorktreeWorkspace } from "./worktrees/worktree.ts";

export type MachineServices = Omit<WorkspaceServices, "store">;

export class Workspaces {
  readonly services: WorkspaceServices;

  constructor(machine: MachineServices) {
    const state = dirname(machine.folders.root);
    const store = openStores.get(state) ?? new Store(state);
    openStores.set(state, store);
    this.services = { ...machine, store, env: gitEnvironment(machine.env) };
  }

  /** Returns undefined if git does not track the run's folder, or if the run keeps no checkpoints. */
  async tracked(run: RunFiles): Promise<FolderWorkspace | undefined> {
    const { services } = this;
    const { input } = run;
    const repo = { cwd: run.folder, env: services.env };
    if (!input) return undefined;
    const repository = input.branch
      ? await this.requireRepository(run.folder, "A run on a branch", "leave out the branch")
      : await locate(repo);
    if (!repository) return undefined;
    this.#ignoreOwnFiles();
    const exempt = new Set(namesIn(repository.top, [...input.exempt, ...envFilesOf(run.secrets)]));
    const isExempt = (name: string): boolean => exempt.has(name) || isHidden([], name);
    const options = {
      services,
      run: { ...run, input },
      isExempt,
      sourceTop: repository.top,
      snapshots: this.snapshots(run, isExempt),
    };
    if (input.branch) return new BranchWorkspace(options, repository);
    return new FolderWorkspace({ ...options, repository, home: repository.common, turnKey: repository.top });
  }

  snapshots(run: RunFiles, isExempt: (name: string) => boolean = () => false): Snapshots {
    const origins = new Map<string, Promise<Origin>>();
    return new Snapshots(this.services, run, async (spec, parent, snapshots) => {
      const { runId, name, path, setup, copy } = spec;
      const key = `${runId} ${spec.folder} ${spec.origin}`;
      const origin = origins.get(key) ?? this.#originOf(run, spec, parent);
      origins.set(key, origin);
      await this.#upgrade(recordFileOf(this.services, spec), run.id, path);
      const checkout = new Checkout(this.services, {
        runId,
        rootId: run.id,
        name,
        path,
        origin: await origin,
        setup,
        copy,
      });
      checkout.record.setup ??= setup;
      return new WorktreeWorkspace(checkout, spec, parent, snapshots, isExempt);
    });
  }

  requireRepository(cwd: string, who: string, otherwise: string): ReturnType<typeof requireRepository> {
    return requireRepository({ cwd, env: this.services.env }, who, otherwise);
  }

  /** Returns every worktree that a run has had, including those whose folders have been removed. */
  async checkoutsOf(run: string, rootId: string): Promise<Checkout[]> {
    const checkouts: Checkout[] = [];
    for (const file of recordFiles(join(this.services.folders.root, run))) {
      await this.#upgrade(file, rootId);
      const record = readRecord(file);
      if (record) checkouts.push(new Checkout(this.services, record));
    }
    return checkouts;
  }

  /**
   * Completes or rolls back every write that a kill interrupted, and waits for those that other processes are making.
   */
  async recoverWrites(): Promise<void> {
    const { store } = this.services;
    for (const { run, repository } of unfinishedWrites(store)) {
      if (existsSync(repository.top)) await new Folder(this.services, run, repository).recoverWrite();
      else store.database.query("DELETE FROM writes WHERE top = ?", repository.top);
    }
  }

  endTurns(run: string): void {
    endTurns(this.services, run);
  }

  /** Throws if a run could not work on this branch. */
  async checkBranch(folder: string, { name, startPoint }: BranchInput): Promise<void> {
    const { gitDir } = await this.requireRepository(folder, "A run on a branch", "leave out the branch");
    await startOfBranch(bareGitContext(gitDir, this.services.env), name ?? "pawl/new", startPoint);
  }

  /** Makes git ignore the run folders, because the state folder may be inside the work tree. */
  #ignoreOwnFiles(): void {
    const { root } = this.services.folders;
    mkdirSync(root, { recursive: true, mode: 0o700 });
    if (!existsSync(join(root, ".gitignore"))) writeFileSync(join(root, ".gitignore"), "*\n");
  }

  async #upgrade(file: string, rootId: string, path?: string): Promise<void> {
    const record = readRecord(file);
    if (record && record.format !== RECORD_FORMAT)
      await (await import("./upgrade.ts")).upgradeRecord(this.services, file, rootId, path);
  }

  async #originOf(
    { secrets }: RunFiles,
    spec: WorktreeSpec & { origin: string },
    parent: ParentWorkspace,
  ): Promise<Origin> {
    const { store, env } = this.services;
    const { repository, repo } = parent.folder;
    const home = parent.home ?? repository.common;
    const { files, head } = store.read(spec.origin);
    const names = store.trees.changes(EMPTY_TREE, files).map(({ name }) => name);
    this.#ignoreOwnFiles();
    // A worktree borrows the user's objects, so a ref must protect its HEAD from a rebase followed by `git gc`.
    const isHomes = head !== "" && repository.common === home;
    const pin = isHomes && git(bareGitContext(home, env), "update-ref", `refs/pawl/${spec.runId}/origin/${head}`, head);
    const [hidden] = await Promise.all([findHidden(repo, names, secrets, store.stateFolder), pin]);
    const prefix = join(relative(repository.top, spec.folder), "/").replace(/^\/$/, "");
    return { ...repository, prefix, checkpoint: spec.origin, home, hidden, secrets };
  }
}
