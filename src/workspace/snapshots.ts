// Takes checkpoints on request, for the diffs that judges and people see and as the starting points of worktrees.
import { PawlError } from "../base/errors.ts";
import { patch } from "./compare/patch.ts";
import { Folder, type Write } from "./folder/folder.ts";
import { locate } from "./git/repository.ts";
import { secretsOf, type WorkspaceServices } from "./services.ts";
import type { Timeline } from "./timeline.ts";
import type { Comparison, RunFiles, Workspace, Worktree, WorktreeSpec } from "./types.ts";

/** The workspace that a worktree is created from and lands in. */
export interface ParentWorkspace {
  folder: Folder;
  /** The git folder of the user's own repository. It is needed when the parent is itself a copy. */
  home?: string;
  /** The timeline of the run's own folder. */
  timeline?: Timeline;
  /** Creates the parent's folder, which may not exist yet if the parent is itself a worktree. */
  enter?: Workspace["enter"];
  takeTurn?: Workspace["claim"];
  /** Called with each run that works in the worktree. */
  join?(run: string): void;
  /** Returns the mark to add to the run's journal for a landing. */
  markFor?(): Write["mark"];
  unitEnded?(): void;
}

export type OpenWorktree = (
  spec: WorktreeSpec & { origin: string },
  parent: ParentWorkspace,
  snapshots: Snapshots,
) => Promise<Worktree>;

/** The snapshots of one top-level run. */
export class Snapshots {
  readonly #services: WorkspaceServices;
  readonly #run: RunFiles;
  readonly #openWorktree: OpenWorktree;
  /** The key is the top of each checkout. */
  readonly #folders = new Map<string, Folder>();

  constructor(services: WorkspaceServices, run: RunFiles, openWorktree: OpenWorktree) {
    this.#services = services;
    this.#run = run;
    this.#openWorktree = openWorktree;
  }

  /** Takes a checkpoint of a folder that has no timeline. Returns null if git does not track it. */
  async take(path: string): Promise<string | null> {
    this.rememberSecrets();
    return (await (await this.#folderOf(path))?.scan()) ?? null;
  }

  /** Stores fingerprints of the current secrets, so that a later diff redacts them even after they are rotated. */
  rememberSecrets(): void {
    secretsOf(this.#services, this.#run.id, this.#run.secrets).remember();
  }

  async diff(comparisons: Comparison[]): Promise<string> {
    const { store, env } = this.#services;
    const secrets = secretsOf(this.#services, this.#run.id, this.#run.secrets);
    let text = "";
    for (const { from, to, title } of comparisons) {
      const own = await patch(store, env, secrets, store.changes(await this.#resolve(from), await this.#resolve(to)));
      // `git apply` ignores the title line, so the diff still applies.
      text += title === undefined ? own : `==> ${title} <==${own === "" ? " no changes" : ""}\n${own}`;
    }
    return text;
  }

  async isSame(a: string, b: string): Promise<boolean> {
    return this.#services.store.changes(await this.#resolve(a), await this.#resolve(b)).length === 0;
  }

  /** Without a parent, the worktree is created from whichever repository contains the unit's folder. */
  async worktree(spec: WorktreeSpec, parent?: ParentWorkspace): Promise<Worktree> {
    const folder = parent ? undefined : await this.#folderOf(spec.folder);
    const above = parent ?? (folder && { folder });
    if (!above || spec.origin === null) {
      throw new PawlError("NOT_A_REPOSITORY", `The step needs a git worktree, and git does not track ${spec.folder}`, {
        hint: "Run it in a git repository (`git init` is enough), or remove `isolation: worktree`.",
      });
    }
    return this.#openWorktree({ ...spec, origin: await this.#resolve(spec.origin) }, above, this);
  }

  /** Pawl 0.1.0 named a snapshot by its run and a git object. */
  async #resolve(id: string): Promise<string> {
    return id.includes("/") ? (await import("./upgrade.ts")).importSnapshot(this.#services, this.#run, id) : id;
  }

  async #folderOf(path: string): Promise<Folder | undefined> {
    const repository = await locate({ cwd: path, env: this.#services.env });
    if (!repository) return undefined;
    const { id, input } = this.#run;
    const folder =
      this.#folders.get(repository.top) ?? new Folder(this.#services, id, repository, { caches: input?.caches });
    this.#folders.set(repository.top, folder);
    return folder;
  }
}
