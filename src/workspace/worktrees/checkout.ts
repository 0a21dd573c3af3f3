// Manages one worktree's folder and record, whether or not the folder currently exists.
import { existsSync, mkdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { PawlError } from "../../base/errors.ts";
import { unitId } from "../../process/files.ts";
import { endUnits } from "../../process/stop.ts";
import type { Outcome, UnitControl, UnitRequest } from "../../process/unit.ts";
import { removeFolder, writeJson } from "../disk.ts";
import { copyIgnored, makeCopy } from "../folder/copy.ts";
import { Folder } from "../folder/folder.ts";
import { fetchFrom } from "../git/clone.ts";
import { adoptBranches, hasSecret } from "../git/history.ts";
import { bareGitContext, type Repository } from "../git/repository.ts";
import { commitOf, type GitContext, git, gitFields } from "../git/run.ts";
import { isHidden } from "../hidden.ts";
import type { RunSecrets } from "../secrets.ts";
import { secretsOf, type WorkspaceServices } from "../services.ts";
import { runSetup } from "../setup.ts";
import { type Change, EMPTY_TREE } from "../store/trees.ts";
import { type Origin, RECORD_FORMAT, readRecord, type WorktreeRecord, worktreesFolder } from "./record.ts";
import { commitWork } from "./ref.ts";
import { looseFiles, nestedWork, withoutSetup } from "./work.ts";

export type NewRecord = Pick<WorktreeRecord, "runId" | "rootId" | "name" | "path" | "origin" | "setup" | "copy">;

/** What a worktree holds now. */
export interface Contents {
  /** The checkpoint of the unit's work. */
  work: string;
  /** The files that exist only in the folder, and in no checkpoint. */
  loose: string[];
}

export function recordFileOf(services: WorkspaceServices, key: Pick<WorktreeRecord, "runId" | "name">): string {
  return join(worktreesFolder(services.folders.of(key.runId)), `${unitId(key)}.json`);
}

export class Checkout {
  record: WorktreeRecord;
  readonly services: WorkspaceServices;
  readonly runFolder: string;
  readonly recordFile: string;
  readonly top: string;
  /** The ref under which git shows the worktree's work. */
  readonly ref: string;
  #files: { following: string; folder: Folder } | undefined;

  /** `given` is used only if the worktree has no stored record yet. */
  constructor(services: WorkspaceServices, given: NewRecord) {
    const id = unitId(given);
    const { checkpoint } = given.origin;
    this.services = services;
    this.runFolder = services.folders.of(given.runId);
    this.recordFile = recordFileOf(services, given);
    this.top = join(dirname(this.recordFile), id);
    this.ref = `refs/pawl/${given.runId}/${id.slice(0, -14)}/work`;
    this.record = readRecord(this.recordFile) ?? {
      ...given,
      format: RECORD_FORMAT,
      gitDir: join(this.runFolder, "git", id),
      state: "gone",
      makings: 0,
      spools: [],
      work: checkpoint,
      head: services.store.read(checkpoint).head,
    };
  }

  get repository(): Repository {
    const { gitDir, origin } = this.record;
    return { top: this.top, prefix: origin.prefix, gitDir, common: gitDir };
  }

  /** The user's repository. It is usable even after the run's checkout is removed. */
  get home(): GitContext {
    return bareGitContext(this.record.origin.home, this.services.env);
  }

  /** The worktree's counterpart of the unit's folder. */
  get cwd(): string {
    return resolve(this.top, this.record.origin.prefix);
  }

  /** A file that the worktree started with is saved for as long as it exists, even if git later ignores it. */
  get files(): Folder {
    const { rootId, prepared, origin } = this.record;
    const { files: following } = this.services.store.read(prepared?.before ?? origin.checkpoint);
    if (this.#files?.following !== following)
      this.#files = { following, folder: new Folder(this.services, rootId, this.repository, { following }) };
    return this.#files.folder;
  }

  get isIntact(): boolean {
    return existsSync(this.top) && existsSync(this.record.gitDir);
  }

  get isReady(): boolean {
    return this.record.state === "ready" && this.isIntact;
  }

  get hasWork(): boolean {
    const { store } = this.services;
    const { origin, work } = this.record;
    return this.changesTo(work).length > 0 || store.read(work).head !== store.read(origin.checkpoint).head;
  }

  get nested(): string[] {
    return nestedWork(this.services.store, this.record, this.record.work);
  }

  /** Whether the folder holds the only copy of changes to a nested repository. */
  get hasNestedWork(): boolean {
    return this.nested.length > 0 && existsSync(this.top);
  }

  changesTo(work: string): Change[] {
    const { store } = this.services;
    return store.trees.changes(store.read(this.record.origin.checkpoint).files, store.read(work).files);
  }

  /** `env` is the unit's own variables, where they are known. */
  secrets(env = this.record.accepted?.env): RunSecrets {
    return secretsOf(this.services, this.record.rootId, this.record.origin.secrets, env);
  }

  reload(): void {
    this.record = readRecord(this.recordFile) ?? this.record;
  }

  save(changes: Partial<WorktreeRecord>): void {
    this.record = { ...this.record, ...changes };
    mkdirSync(dirname(this.recordFile), { recursive: true });
    writeJson(this.recordFile, this.record);
  }

  /** Records that processes of this unit or child run work in the folder. */
  admit(key: Pick<UnitRequest, "runId" | "name">): void {
    const { runId, spools } = this.record;
    const own = `${this.services.folders.of(key.runId)}/${key.runId === runId ? `${unitId(key)}.` : ""}`;
    if (!spools.includes(own)) this.save({ spools: [...spools, own] });
  }

  /**
   * Creates the folder from a checkpoint and runs `setup`, unless it is ready. Returns the failure of `setup`, if any.
   */
  async open(checkpoint: string, request: UnitRequest, control: UnitControl): Promise<Outcome<never> | undefined> {
    if (this.record.state === "ready" && this.record.inUse) this.requireIntact();
    if (this.record.state === "gone" || !this.isIntact) await this.fill(checkpoint);
    if (this.record.state === "filled") {
      let isSetUp = false;
      try {
        const failure = await this.#setUp(request, control);
        if (failure) return failure;
        isSetUp = true;
      } finally {
        // Remove the folder after a failure or an abort, so that the next `setup` starts clean.
        if (!isSetUp) await this.remove();
      }
    }
    if (!this.record.inUse) this.save({ inUse: true });
    return undefined;
  }

  async read(): Promise<Contents> {
    const { store } = this.services;
    this.requireIntact();
    const found = await this.files.scan();
    const work = store.save(this.record.rootId, withoutSetup(store, this.record, store.read(found)));
    return { work, loose: looseFiles(store, this.record, found) };
  }

  /**
   * Records the work and commits it to the ref. Reports whether the unit's own commits were dropped for holding a
   * secret.
   */
  async keep(work: string, secrets: RunSecrets): Promise<{ dropsCommits: boolean }> {
    const { store } = this.services;
    const { origin, name, gitDir, head: last } = this.record;
    const [base, now] = [store.read(origin.checkpoint), store.read(work)];
    const changes = this.changesTo(work);
    if (changes.length === 0 && now.head === base.head && this.record.commit === undefined) {
      this.save({ work });
      return { dropsCommits: false };
    }
    const { repo } = this.files;
    // Secrets in the unit's own commits cannot be encrypted, so if there are any, only the files are kept.
    const isSafe = now.head !== "" && !(await hasSecret(repo, secrets, last, now.head));
    const head = isSafe ? now.head : last;
    // A parent that is itself a copy may have commits that the user's repository lacks.
    if (head && !(await commitOf(this.home, head))) await fetchFrom(this.home, gitDir, [`+${head}:${this.ref}`]);
    const between = ["diff-tree", "-r", "-z", "--name-only", "--ignore-submodules", base.head, head];
    const committed = base.head && head !== base.head ? await gitFields(repo, between) : [];
    const inner = Object.keys({ ...base.repositories, ...now.repositories });
    const names = [...new Set([...changes.map((change) => change.name), ...committed])].filter(
      (each) => !isHidden(origin.hidden, each) && !inner.some((folder) => each.startsWith(`${folder}/`)),
    );
    const commit = await commitWork({
      ...{ store, secrets, runFolder: this.runFolder, base: base.head, parent: head, message: `The work of ${name}` },
      inside: { cwd: this.top, env: { ...repo.env, GIT_OBJECT_DIRECTORY: join(origin.home, "objects") } },
      files: names.map((each) => ({ name: each, to: store.trees.file(now.files, each) })),
    });
    await git(this.home, "update-ref", this.ref, commit);
    this.save({ work, head, commit });
    return { dropsCommits: now.head !== "" && !isSafe };
  }

  /** Fetches the branches that the unit created into the parent's repository. Returns those that it skipped. */
  async adoptBranches(secrets: RunSecrets): Promise<string[]> {
    const { gitDir, origin, branches: known } = this.record;
    if (!known || !existsSync(gitDir) || !existsSync(origin.common)) return [];
    const [copy, into] = [bareGitContext(gitDir, this.services.env), bareGitContext(origin.common, this.services.env)];
    return adoptBranches({ copy, into, known, base: this.services.store.read(origin.checkpoint).head, secrets });
  }

  /** Ends every process that was started in the worktree, including background ones. */
  async endProcesses(): Promise<void> {
    if (this.record.spools.length === 0) return;
    await endUnits(this.record.spools);
    this.save({ spools: [] });
  }

  /**
   * Removes the folder and all it holds. The git folder stays, so that a resume finds the unit's HEAD, index and stash.
   */
  async remove(): Promise<void> {
    if (this.record.state !== "gone") this.save({ state: "gone", inUse: false });
    await this.endProcesses();
    await removeFolder(this.top);
    this.#files = undefined;
  }

  async removeGitDir(): Promise<void> {
    if (this.record.branches) this.save({ branches: undefined });
    await removeFolder(this.record.gitDir);
  }

  async forget(): Promise<void> {
    await this.remove();
    await this.removeGitDir();
    await rm(this.recordFile, { force: true });
  }

  /** Throws if the folder has reappeared since `gc` removed it, because those files are someone's work. */
  refuseStrayFiles(): void {
    if (!this.record.collected || !existsSync(this.top)) return;
    throw new PawlError("WORKTREE_MISSING", `Files were written to ${this.top} after \`pawl gc\` had removed it`, {
      hint: "They cannot land from there. Copy what you need, and use `pawl rerun`.",
    });
  }

  requireIntact(): void {
    if (this.isIntact) return;
    const missing = existsSync(this.top) ? this.record.gitDir : this.top;
    throw new PawlError("WORKTREE_MISSING", `${missing} is gone, and held work that had not been saved`, {
      hint: "Put it back and resume, or use `pawl rerun`.",
    });
  }

  /** Creates the folder from a checkpoint, without running `setup`. */
  async fill(id: string): Promise<void> {
    const { store } = this.services;
    const { origin, makings, copy = [] } = this.record;
    this.refuseStrayFiles();
    await this.remove();
    const hasGitDir = this.record.branches !== undefined && existsSync(this.record.gitDir);
    this.save({ makings: makings + 1, collected: undefined, prepared: { before: id, after: id } });
    const checkpoint = { ...store.read(id), ...(await this.#reachableHead(id, origin)) };
    const isLeftOut = (name: string): boolean => isHidden(origin.hidden, name);
    const made = await makeCopy(this.services, {
      source: origin,
      copy: this.repository,
      checkpoint,
      hasGitDir,
      isLeftOut,
    });
    this.files.scanner.assume(checkpoint.files, made.written, made.leftOut);
    copyIgnored(resolve(origin.top, origin.prefix), this.repository, copy);
    this.save({ state: "filled", branches: made.branches ?? this.record.branches });
  }

  /** Falls back to the origin's HEAD if the checkpoint's is missing, as when an earlier run's commit held a secret. */
  async #reachableHead(id: string, origin: Origin): Promise<{ head?: string; staged?: string }> {
    const [{ head }, base] = [this.services.store.read(id), this.services.store.read(origin.checkpoint)];
    if (head === base.head || (await commitOf(bareGitContext(origin.common, this.services.env), head))) return {};
    return { head: base.head, staged: EMPTY_TREE };
  }

  async #setUp(request: UnitRequest, control: UnitControl): Promise<Outcome<never> | undefined> {
    const { runId, name, makings, setup, copy = [], prepared } = this.record;
    if (setup) {
      const own = { ...request, runId, name: `${name}/setup`, attempt: makings, cwd: this.cwd, command: setup };
      this.admit(own);
      const failure = await runSetup(this.services, "worktree's", own, control, await this.secretsInFiles());
      if (failure) return failure;
    }
    const { before } = prepared as NonNullable<typeof prepared>;
    const after = setup || copy.length > 0 ? await this.files.scan() : this.#asFilled(before);
    this.save({ state: "ready", prepared: { before, after }, inUse: true });
    return undefined;
  }

  /** A copy has none of its parent's ignored files. */
  #asFilled(id: string): string {
    const { store } = this.services;
    return store.save(this.record.rootId, { ...store.read(id), ignored: EMPTY_TREE });
  }

  /** Returns the run's secrets, plus any found by fingerprint in the work's files, since a command may print one. */
  async secretsInFiles(changes = this.changesTo(this.record.prepared?.before ?? this.record.work)): Promise<string[]> {
    const secrets = this.secrets();
    for (const { to } of secrets.isAnyMissing ? changes : [])
      if (to) await secrets.redactBytes(this.services.store.objects.content(to.id).toString("latin1"));
    return secrets.values;
  }
}
