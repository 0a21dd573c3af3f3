// The workspace of a run on a branch: a checkout of its own, whose commits are brought to the user's repository.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { PawlError } from "../../base/errors.ts";
import type { UnitControl } from "../../process/unit.ts";
import { removeFolder, writeJson } from "../disk.ts";
import { copyIgnored, makeCopy } from "../folder/copy.ts";
import { FolderWorkspace, type FolderWorkspaceOptions, treeChanged } from "../folder-workspace.ts";
import { cloneGitDir, fetchFrom } from "../git/clone.ts";
import { adoptBranches, filesWithSecrets } from "../git/history.ts";
import { bareGitContext, type Repository } from "../git/repository.ts";
import { asPawl, commitOf, commitTree, type GitContext, git, gitFields, gitWord, isAncestor } from "../git/run.ts";
import { changesByRun } from "../outside.ts";
import type { WorkspaceServices } from "../services.ts";
import { runSetup } from "../setup.ts";
import type { Checkpoint } from "../store/store.ts";
import { reversed } from "../store/trees.ts";
import type { BranchInput } from "../types.ts";
import { branchNameOf } from "./name.ts";
import { apartFromSetup, type BranchRecord, checkoutIn, readBranchRecord, uncommittedIn } from "./record.ts";
import { refuseIfCheckedOut, startOfBranch } from "./start.ts";

function checkoutOf({ folders }: Pick<WorkspaceServices, "folders">, run: string, source: Repository): Repository {
  const top = checkoutIn(folders.of(run));
  return { top, prefix: source.prefix, gitDir: join(top, ".git"), common: join(top, ".git") };
}

export class BranchWorkspace extends FolderWorkspace {
  /** The checkpoint to make the checkout from, for a run that comes from another machine. */
  arrival: string | undefined;
  readonly #source: Repository;
  readonly #userRepo: GitContext;
  readonly #input: BranchInput;
  readonly #name: string;
  readonly #recordFile: string;

  constructor(options: Omit<FolderWorkspaceOptions, "repository" | "home" | "turnKey">, source: Repository) {
    const { services, run } = options;
    const input = run.input.branch as BranchInput;
    const name = branchNameOf(run.workflow, run.id, input.name);
    const repository = checkoutOf(services, input.checkoutOf ?? run.id, source);
    super({ ...options, repository, home: source.common, turnKey: `${source.common}#${name}` });
    this.#source = source;
    this.#userRepo = bareGitContext(source.gitDir, services.env);
    this.#input = input;
    this.#name = name;
    this.#recordFile = `${repository.top}.json`;
  }

  /** The ignored files that are copied into the checkout and its worktrees. */
  get copied(): string[] {
    return this.#input.copy ?? [];
  }

  /** Returns a checkpoint without the files that `setup` wrote, since `setup` runs again in every new checkout. */
  withoutSetup(id: string): string {
    const { store } = this.options.services;
    const record = this.#record as BranchRecord;
    if (!record.prepared) return id;
    const [written, checkpoint] = [store.changes(record.prepared.before, record.prepared.after), store.read(id)];
    const work = new Set(
      apartFromSetup(
        store,
        record,
        id,
        written.map(({ name }) => name),
      ),
    );
    const undone = reversed(written.filter(({ name }) => !work.has(name)));
    return store.save(this.options.run.id, { ...checkpoint, files: store.trees.apply(checkpoint.files, undone) });
  }

  override async stop({ completes }: { completes: boolean }): Promise<void> {
    const { timeline } = this;
    // A rerun that reused everything already has the right files, so it needs no commits to go back and forth.
    const isUpToDate =
      timeline.journal.state.pending !== undefined && timeline.changes(timeline.onDisk, timeline.current).length === 0;
    if (isUpToDate && completes) timeline.update({ pending: undefined });
    await super.stop({ completes });
    if (completes)
      await this.#finish(`What run ${this.options.run.id} of ${this.options.run.workflow} left uncommitted`);
    else await this.publish();
    this.#save({ ...(this.#record as BranchRecord), isCompleted: completes });
  }

  override async release(how: { isWorking: boolean }): Promise<void> {
    // Ignore errors here. A paused run publishes again later, and `stop` reports a failure to publish.
    if (this.isClaimed && this.#record?.state === "ready") await this.publish().catch(() => {});
    await super.release(how);
  }

  override async abandon(): Promise<void> {
    await super.abandon();
    await this.publish();
  }

  override async landing<Result>(land: () => Promise<Result>): Promise<Result> {
    const result = await super.landing(land);
    await this.#commitCommand("Land work");
    return result;
  }

  override async rewind(target: string, cause: "rewind" | "undo"): Promise<void> {
    await super.rewind(target, cause);
    await this.#commitCommand(cause === "undo" ? "Undo a rewind" : "Rewind");
  }

  /** A restore adds commits instead of resetting the branch, so only a change to a nested repository is an error. */
  override headError(disk: Checkpoint, target: Checkpoint): PawlError | undefined {
    return super.headError(disk, { ...target, head: disk.head, branch: disk.branch });
  }

  /** Returns the run's uncommitted work, and the user's own uncommitted files, which Pawl never commits. */
  async #uncommitted(): Promise<{ names: string[]; users: string[] }> {
    const { store } = this.options.services;
    const record = this.#record as BranchRecord;
    const [now, all] = [await this.files.scan(), await uncommittedIn(this.files.repo)];
    const users = new Set(record.carried);
    for (const { name } of users.size > 0 ? changesByRun(store, this.timeline.journal) : []) users.delete(name);
    const names = apartFromSetup(store, record, now, all).filter((name) => !users.has(name));
    return { names, users: all.filter((name) => users.has(name)) };
  }

  /** Commits and publishes all of the run's work, or throws if some cannot go on the branch. */
  async #finish(message: string): Promise<void> {
    const { repo } = this.files;
    const resume = `pawl resume ${this.options.run.id} --keep-files`;
    if ((await this.#tip()) !== (await commitOf(repo, "HEAD"))) {
      throw treeChanged(
        `A step has taken the run's checkout off the branch ${this.#name}, so its files are not that branch's`,
        `The branch keeps its commits. Run \`git -C ${repo.cwd} switch ${this.#name}\`, then: ${resume}`,
      );
    }
    const isCommitted = await this.#commitRemaining(message);
    await this.publish();
    const { names } = isCommitted ? await this.#uncommitted() : { names: [] };
    if (names.length === 0) return;
    throw treeChanged(
      `Part of the run's work is in another repository, and cannot go on the branch: ${await this.secrets.listNames(names)}`,
      `In ${repo.cwd}, commit and push it there, remove it, or have git ignore it. Then: ${resume}`,
    );
  }

  /** Returns HEAD, or the tip of the run's branch if a step has moved HEAD to where it lacks that branch's commits. */
  async #tip(): Promise<string> {
    const { repo } = this.files;
    const [head, own] = await Promise.all([commitOf(repo, "HEAD"), commitOf(repo, `refs/heads/${this.#name}`)]);
    return !own || own === head || (await isAncestor(repo, own, head)) ? head : own;
  }

  /** Commits the remaining work, and returns whether there was any. */
  async #commitRemaining(message: string): Promise<boolean> {
    const { services } = this.options;
    const { repo } = this.files;
    const [{ names, users }, head] = [await this.#uncommitted(), await commitOf(repo, "HEAD")];
    if (names.length === 0) return false;
    const { secrets } = this;
    const unstage = ["--literal-pathspecs", "reset", "-q", "--pathspec-from-file=-", "--pathspec-file-nul"];
    if (users.length > 0) await gitFields(repo, unstage, users);
    // A nested repository that is not a submodule would be committed as a dangling link, so it is left out.
    const tracked = new Set(await gitFields(repo, ["ls-files", "-z"]));
    const { repositories } = services.store.read(await this.files.scan());
    const files = names.filter((name) => tracked.has(name) || !Object.hasOwn(repositories, name));
    await gitFields(repo, ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], files);
    const tree = await gitWord(repo, "write-tree");
    if (tree === (await gitWord(repo, "rev-parse", "HEAD^{tree}"))) return true;
    const commit = await this.#commit(tree, [head], message);
    const withSecrets = await filesWithSecrets(repo, secrets, head, commit);
    if (withSecrets.length > 0) {
      await git(repo, "read-tree", "--reset", head);
      throw new PawlError(
        "SECRET_FOUND",
        `The run's last commit would hold a secret, in ${await secrets.listNames(withSecrets)}`,
        {
          hint: `Take it out of that file in ${repo.cwd}, or have git ignore the file. Then resume.`,
        },
      );
    }
    await git(repo, "update-ref", "HEAD", commit);
    this.timeline.journal.put({ type: "mark", cause: "work", checkpoint: await this.files.scan() });
    return true;
  }

  /** Moves the branch in the user's repository forward to the run's commits. */
  async publish(): Promise<void> {
    const { repository } = this.options;
    const { repo } = this.files;
    const record = this.#record as BranchRecord;
    const ref = `refs/heads/${this.#name}`;
    let [head, tip] = await Promise.all([this.#tip(), commitOf(this.#userRepo, ref)]);
    if (tip && !(await isAncestor(repo, tip, head))) {
      if (tip !== record.published) {
        // The user has only added commits on top of the run's, so there is nothing to publish.
        if (await isAncestor(repo, head, tip)) return;
        throw this.#diverged();
      }
      // A step has rewritten commits that the user's repository already has.
      head = await this.#commit(`${head}^{tree}`, [tip, head], "Take in the run's rewritten commits");
      await git(repo, "update-ref", ref, head);
    }
    if (head !== tip) {
      await refuseIfCheckedOut(this.#userRepo, this.#name);
      await fetchFrom(this.#userRepo, repository.gitDir, [`${head}:${ref}`]);
    }
    if (head !== record.published) this.#save({ ...record, published: head });
    const known = [...record.branches, ref];
    const { secrets } = this;
    await adoptBranches({ copy: repo, into: this.#userRepo, known, base: record.base, secrets });
  }

  protected override async prepare(control: UnitControl): Promise<void> {
    const { repository, run } = this.options;
    if (this.#record?.state === "ready" && existsSync(repository.gitDir)) return this.#followUser();
    if (this.#record?.state === "ready") {
      throw new PawlError("FOLDER_MISSING", `The checkout of run ${run.id} is gone from ${repository.top}`, {
        hint: `Its commits are on the branch ${this.#name}. Put the folder back, or start a new run on that branch.`,
      });
    }
    if (this.#record?.state !== "filled") await this.#fill();
    await this.#setUp(control);
  }

  protected override get isFork(): boolean {
    return this.#input.checkoutOf === undefined;
  }

  /** Nobody else uses this folder, so its files are restored only when something has to run. */
  protected override async beginRerun(): Promise<void> {}

  protected override async moveHead(target: Checkpoint): Promise<void> {
    const { timeline } = this;
    const { repo } = this.files;
    await super.moveHead(target);
    const { head } = this.options.services.store.read(timeline.onDisk);
    if (timeline.originalOf(head) === timeline.originalOf(target.head)) return;
    const next = (await isAncestor(repo, head, target.head))
      ? target.head
      : await this.#commit(`${target.head}^{tree}`, [head], `Go back to ${target.head.slice(0, 12)}, for a rerun`);
    timeline.update({ aliases: { ...timeline.journal.state.aliases, [next]: timeline.originalOf(target.head) } });
    await git(repo, "update-ref", "HEAD", next);
    await git(repo, "read-tree", "--reset", next);
    timeline.journal.put({ type: "mark", cause: "work", checkpoint: await this.files.scan() });
  }

  get #record(): BranchRecord | undefined {
    return readBranchRecord(this.options.repository.top);
  }

  #save(record: BranchRecord): void {
    writeJson(this.#recordFile, record);
  }

  /** Commits as the user, or as Pawl if git has no user configured. */
  #commit(tree: string, parents: string[], message: string): Promise<string> {
    const { repo } = this.files;
    return commitTree(repo, tree, parents, message).catch(() => commitTree(asPawl(repo), tree, parents, message));
  }

  /** Commits what a command changed in a completed run, since the run itself no longer will. */
  async #commitCommand(what: string): Promise<void> {
    if (!this.#record?.isCompleted) return;
    await this.#finish(`${what} of run ${this.options.run.id}`);
  }

  #diverged(): PawlError {
    const { top } = this.options.repository;
    return treeChanged(
      `The branch ${this.#name} has commits in your repository that the run does not have, and the run has its own`,
      `Nothing is lost. Merge them with \`git -C ${top} pull --no-rebase ${this.#source.top} ${this.#name}\`, then resume.`,
    );
  }

  /** Fast-forwards to commits that the user has added to the branch. They then count as an outside change. */
  async #followUser(): Promise<void> {
    const record = this.#record as BranchRecord;
    const { repo } = this.files;
    const [tip, head] = await Promise.all([
      commitOf(this.#userRepo, `refs/heads/${this.#name}`),
      commitOf(repo, "HEAD"),
    ]);
    if (!tip || tip === record.published || head !== record.published) return;
    const isTaken = await git(repo, "merge", "--ff-only", "--quiet", tip).then(
      () => true,
      () => false,
    );
    if (isTaken) this.#save({ ...record, published: tip });
  }

  /** A worker's clone may have an outdated branch from an earlier run, in which case the run's start point is used. */
  async #withStartPoint(tip: string): Promise<string> {
    const { startPoint = tip, startCommits } = this.#input;
    return startCommits && (await isAncestor(this.#userRepo, tip, startPoint)) ? startPoint : tip;
  }

  async #fill(): Promise<void> {
    const { services, repository, run } = this.options;
    const { rerun } = run.input;
    const from = this.arrival ?? rerun?.target;
    const fork = from === undefined ? undefined : services.store.read(from);
    const start = await startOfBranch(this.#userRepo, this.#name, fork?.head ?? this.#input.startPoint);
    const base = this.arrival && fork ? fork.head : await this.#withStartPoint(start);
    await removeFolder(repository.top);
    let branches: string[] | undefined;
    if (fork && base === fork.head) {
      ({ branches } = await makeCopy(services, {
        source: this.#source,
        copy: repository,
        checkpoint: fork,
        branch: this.#name,
      }));
    } else {
      branches = await cloneGitDir(this.#source, services.env, repository.gitDir, { head: base, branch: this.#name });
      await git(this.files.repo, "read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD");
    }
    if (!existsSync(this.folder)) {
      throw new PawlError("FOLDER_MISSING", `The commit ${base.slice(0, 12)} has no folder ${repository.prefix}`, {
        hint: "A run on a branch sees only what is committed. Commit that folder, or start the run higher up.",
      });
    }
    copyIgnored(resolve(this.#source.top, this.#source.prefix), repository, this.#input.copy ?? []);
    const published = await commitOf(this.#userRepo, `refs/heads/${this.#name}`);
    const prepared = this.#input.setup && (await this.files.scan());
    const makings = (this.#record?.makings ?? 0) + 1;
    this.#save({
      state: "filled",
      makings,
      base,
      branches: branches ?? [],
      published,
      [this.arrival ? "arrived" : "carried"]:
        fork && base === fork.head ? await uncommittedIn(this.files.repo) : undefined,
      prepared: prepared ? { before: prepared, after: prepared } : undefined,
    });
  }

  async #setUp(control: UnitControl): Promise<void> {
    const { services, run } = this.options;
    const record = this.#record as BranchRecord;
    const command = this.#input.setup;
    if (!command || !record.prepared) return this.#save({ ...record, state: "ready" });
    const env = { PAWL_ROOT: resolve(this.#source.top, this.#source.prefix) };
    const context = { params: this.#input.params ?? run.params, inputs: {}, feedback: null };
    const unit = { runId: run.id, stepId: "workspace", name: "workspace/setup", attempt: record.makings };
    const failure = await runSetup(
      services,
      "branch's",
      { ...unit, cwd: this.folder, context, env, command, secrets: run.secrets },
      control,
    );
    if (!failure)
      return this.#save({
        ...record,
        state: "ready",
        prepared: { ...record.prepared, after: await this.files.scan() },
      });
    // Mark the folder for removal, so that the next `setup` starts clean.
    this.#save({ ...record, state: "gone" });
    throw new PawlError("SETUP_FAILED", [failure.message, failure.tail].filter(Boolean).join("\n"), {
      hint: "Fix the cause and resume. After an edit to `setup`, start a new run.",
    });
  }
}
