// The workspace of a run in a long-lived checkout: the user's own folder, or the checkout of a run's branch.
import { resolve } from "node:path";
import { PawlError } from "../base/errors.ts";
import { canonicalJson } from "../base/json.ts";
import { Semaphore } from "../base/semaphore.ts";
import type { Outcome, UnitControl, UnitRequest } from "../process/unit.ts";
import { inheritFingerprints } from "../secrets/fingerprints.ts";
import { Approvals } from "./approvals.ts";
import { listSome } from "./disk.ts";
import { Folder } from "./folder/folder.ts";
import { isInCheckout, type Repository } from "./git/repository.ts";
import { describeBranch } from "./git/state.ts";
import { namesIn } from "./hidden.ts";
import { changesByRun, checkpointAsOf, findOtherWriter } from "./outside.ts";
import { type Preview, previewRerun } from "./preview.ts";
import type { RunSecrets } from "./secrets.ts";
import { secretsOf, type WorkspaceServices } from "./services.ts";
import type { Snapshots } from "./snapshots.ts";
import { Journal, type Mark } from "./store/journal.ts";
import type { Checkpoint, Store } from "./store/store.ts";
import { Timeline } from "./timeline.ts";
import { Turn, unitsEndedAt } from "./turns.ts";
import type {
  Comparison,
  RerunFiles,
  RunFiles,
  RunWorkspace,
  WorkspaceInput,
  Worktree,
  WorktreeSpec,
} from "./types.ts";

export interface FolderWorkspaceOptions {
  services: WorkspaceServices;
  run: RunFiles & { input: WorkspaceInput };
  repository: Repository;
  /** The git folder of the user's own repository. */
  home: string;
  /** The top of the user's own checkout, which contains the run's source files. */
  sourceTop: string;
  snapshots: Snapshots;
  isExempt(name: string): boolean;
  /** Identifies the folder or branch that runs take turns in. */
  turnKey: string;
}

export function treeChanged(message: string, hint: string): PawlError {
  return new PawlError("TREE_CHANGED", message, { hint });
}

export class FolderWorkspace implements RunWorkspace {
  readonly folder: string;
  readonly timeline: Timeline;
  readonly files: Folder;
  readonly approvals: Approvals;
  isClaimed = false;
  protected readonly options: FolderWorkspaceOptions;
  readonly #turn: Turn;
  readonly #exclusive = new Semaphore(1);
  /**
   * The first check leaves stale approvals alone, because the run is about to replay its steps and each will ask again.
   */
  #hasChecked = false;
  /**
   * Whether the files may have changed while the run was not working here, and so must be checked before it continues.
   */
  #isStale = true;

  constructor(options: FolderWorkspaceOptions) {
    const { services, run, repository, isExempt } = options;
    const { store, env } = services;
    this.options = options;
    this.folder = resolve(repository.top, repository.prefix);
    this.files = new Folder(services, run.id, repository, { caches: run.input.caches });
    const journal = new Journal(store.database, run.id);
    const scan = (): Promise<string> => this.files.scan();
    this.timeline = new Timeline({ store, env, journal, inherited: run.input.rerun?.changes, isExempt, scan });
    this.approvals = new Approvals(this.timeline);
    this.#turn = new Turn(services, options.turnKey, run.id, run.input.startedBy);
  }

  get store(): Store {
    return this.options.services.store;
  }

  get secrets(): RunSecrets {
    return secretsOf(this.options.services, this.options.run.id, this.options.run.secrets);
  }

  /** The checkpoint that the run started from. A rerun starts where the original run did. */
  get start(): string {
    return this.options.run.input.rerun?.start ?? (this.timeline.journal.marks[0] as Mark).checkpoint;
  }

  /** Returns a test for exempt files that accepts these paths as well as the run's own source files. */
  exemptWith(paths: string[]): (name: string) => boolean {
    const more = new Set(namesIn(this.options.sourceTop, paths));
    return (name) => more.has(name) || this.options.isExempt(name);
  }

  preview(files: Omit<RerunFiles, "target">, isExempt: (name: string) => boolean): Preview {
    const { store, env } = this.options.services;
    return previewRerun({ store, env, isExempt }, this.options.run.id, this.folder, files);
  }

  async claim(control: UnitControl): Promise<string | undefined> {
    if (this.isClaimed && !this.#isStale) return undefined;
    return this.#exclusive.run(async () => {
      const holder = await this.takeTurn(control);
      if (holder === undefined && this.#isStale) await this.#prepareToWork();
      return holder;
    });
  }

  /** Takes the turn without checking for outside changes. Returns the run to wait for, if another has the turn. */
  async takeTurn(control: UnitControl): Promise<string | undefined> {
    const holder = this.isClaimed || this.options.run.input.sharesFolder ? undefined : await this.#turn.take();
    if (holder !== undefined || this.isClaimed) return holder;
    this.isClaimed = true;
    await this.prepare(control);
    await this.files.recoverWrite();
    this.timeline.journal.reload();
    return undefined;
  }

  /** Returns a checkpoint of the folder, and records any work that has no checkpoint yet, as happens after a kill. */
  async rescan(): Promise<string> {
    const { timeline, options } = this;
    const now = await this.files.scan();
    const { working, isHandedOut } = timeline.journal.state;
    if (working === undefined) return now;
    const endedAt = isHandedOut ? Number.POSITIVE_INFINITY : await unitsEndedAt(this.#turn.runFolders());
    const isOver = endedAt !== Number.POSITIVE_INFINITY;
    const { store } = options.services;
    const left =
      endedAt && isOver
        ? checkpointAsOf(store, options.run.id, options.repository.top, timeline.onDisk, now, endedAt)
        : now;
    timeline.recordWork(left, { isOver });
    return now;
  }

  /**
   * Returns the aliases, plus one for the current HEAD if the run has never been at it. This keeps a commit by the user
   * from invalidating any step.
   */
  aliasesWith(now: string): Record<string, string> {
    const { timeline, options } = this;
    const headOf = (id: string): string => options.services.store.read(id).head;
    const { marks, spans, state } = timeline.journal;
    const [head, last] = [headOf(now), headOf(timeline.onDisk)];
    if (head === last || Object.hasOwn(state.aliases, head)) return state.aliases;
    const visited = [
      ...marks.map(({ checkpoint }) => checkpoint),
      ...Array.from(spans.values(), ({ before }) => before),
    ];
    const isKnown = visited.some((id) => headOf(id) === head);
    return isKnown ? state.aliases : { ...state.aliases, [head]: timeline.originalOf(last) };
  }

  /** Records what `rescan` found as an outside change. */
  acceptOutside(now: string): void {
    if (now === this.timeline.onDisk) return;
    this.timeline.update({ aliases: this.aliasesWith(now) }, { type: "mark", cause: "outside", checkpoint: now });
  }

  /** Returns an error if the folder is no longer on the branch that the run left it on. */
  branchError(now: string, hint?: string): PawlError | undefined {
    const { store } = this.options.services;
    const [was, is] = [store.read(this.timeline.onDisk).branch, store.read(now).branch];
    if (was === is) return undefined;
    const { id } = this.options.run;
    return treeChanged(
      `Run ${id} worked on ${describeBranch(was)}, and its folder is now on ${describeBranch(is)}`,
      hint ?? `Switch back and resume. To go on where you are: pawl resume ${id} --keep-files`,
    );
  }

  /** The error for a run whose files `pawl rewind` has restored, if it has. */
  get rewoundError(): PawlError | undefined {
    const moves = this.timeline.journal.marks.filter(({ cause }) => cause === "rewind" || cause === "undo");
    if (this.#areAllUndone(moves)) return undefined;
    const { id } = this.options.run;
    return treeChanged(`Run ${id} was rewound, so its results no longer match its files`, `Use: pawl rerun ${id}`);
  }

  async enter({ runId }: Pick<UnitRequest, "runId">): Promise<Outcome<unknown>> {
    this.#turn.join(runId);
    if (this.timeline.journal.state.pending !== undefined) await this.#exclusive.run(() => this.#writePending());
    return { ok: true, value: null };
  }

  async snapshot(folder: string): Promise<string | null> {
    const { timeline, options } = this;
    if (!isInCheckout(options.repository.top, folder)) return options.snapshots.take(folder);
    options.snapshots.rememberSecrets();
    if (timeline.journal.state.working !== undefined) await timeline.checkpointWork({ isOver: false });
    else await this.#exclusive.run(() => this.#checkOutsideChanges());
    const { pending } = timeline.journal.state;
    return pending === undefined ? timeline.onDisk : this.#withCurrentSources(pending);
  }

  diff(comparisons: Comparison[]): Promise<string> {
    return this.options.snapshots.diff(comparisons);
  }

  isSame(a: string, b: string): Promise<boolean> {
    return this.options.snapshots.isSame(a, b);
  }

  async worktree(spec: WorktreeSpec): Promise<Worktree> {
    const { snapshots, repository, run } = this.options;
    const own = { ...spec, copy: [...(run.input.branch?.copy ?? []), ...(spec.copy ?? [])] };
    if (!isInCheckout(repository.top, spec.folder)) return snapshots.worktree(own);
    return snapshots.worktree(own, {
      folder: this.files,
      timeline: this.timeline,
      home: this.options.home,
      takeTurn: (control) => this.#exclusive.run(() => this.takeTurn(control)),
      join: (member) => this.#turn.join(member),
      markFor: () => ({ cause: "work", span: this.timeline.journal.state.working }),
      unitEnded: () => {
        this.#isStale ||= this.timeline.journal.state.working === undefined;
      },
    });
  }

  handOut(): void {
    const { working, isHandedOut } = this.timeline.journal.state;
    if (working !== undefined && !isHandedOut) this.timeline.update({ isHandedOut: true });
    this.#turn.handOut();
  }

  async stop(_how: { completes: boolean }): Promise<void> {
    await this.timeline.checkpointWork({ isOver: true });
    await this.enter({ runId: this.options.run.id });
  }

  release({ isWorking }: { isWorking: boolean }): Promise<void> {
    return this.#exclusive.run(async () => {
      if (!this.isClaimed) return;
      [this.isClaimed, this.#isStale] = [false, true];
      try {
        if (!isWorking) await this.timeline.checkpointWork({ isOver: true });
      } finally {
        if (isWorking) this.#turn.leaveToUnits();
        else this.#turn.end();
      }
    });
  }

  /** Ends the turn that a command took, unless the run's own units still hold it. */
  endCommand(): void {
    this.isClaimed = false;
    if (this.#turn.wasAlreadyHeld) this.#turn.leaveToUnits();
    else this.#turn.end();
  }

  /** Records the files of a canceled run, whose work may have stopped at any point. */
  async abandon(): Promise<void> {
    if (this.timeline.journal.state.working === undefined) return;
    await this.rescan();
    this.timeline.update({ working: undefined, isHandedOut: undefined });
  }

  /** Wraps `pawl land`. Earlier outside changes are recorded first, so that they are not mistaken for landed work. */
  async landing<Result>(land: () => Promise<Result>): Promise<Result> {
    const now = await this.rescan();
    if (!this.branchError(now)) this.acceptOutside(now);
    return land().finally(() => this.timeline.journal.reload());
  }

  rewind(target: string, cause: "rewind" | "undo"): Promise<void> {
    return this.restore(target, cause);
  }

  /** Returns an error if restoring the target would require moving a HEAD. */
  headError(disk: Checkpoint, target: Checkpoint, aliases?: Record<string, string>): PawlError | undefined {
    const { timeline } = this;
    const inner = Object.keys({ ...disk.repositories, ...target.repositories }).filter(
      (name) => disk.repositories[name] !== target.repositories[name],
    );
    const isSameHead = timeline.originalOf(disk.head, aliases) === timeline.originalOf(target.head, aliases);
    if (isSameHead && disk.branch === target.branch && inner.length === 0) return undefined;
    const what =
      disk.branch !== target.branch
        ? `switch from ${describeBranch(disk.branch)} to ${describeBranch(target.branch)}`
        : isSameHead
          ? `change the repository in ${listSome(inner)}`
          : `move HEAD from ${disk.head.slice(0, 8)} to ${target.head.slice(0, 8) || "before the first commit"}`;
    return treeChanged(
      `To put the files back, Pawl would have to ${what}, which it never does`,
      "Use `pawl rerun --on-branch <name>` for a checkout of the run's own, or `pawl rerun --keep-files` to go on in the folder as it is.",
    );
  }

  /** Restores a checkpoint's files, and its index if HEAD is the same. The run's own source files are left alone. */
  protected async restore(target: string, cause: Mark["cause"]): Promise<void> {
    const { timeline, files } = this;
    const { store } = this.options.services;
    const from = files.includingIgnored(timeline.onDisk, timeline.changes(timeline.onDisk, target));
    const [disk, wanted] = [store.read(from), store.read(target)];
    const staged = disk.head === wanted.head ? store.trees.changes(disk.staged, wanted.staged) : [];
    const to = {
      ...disk,
      files: store.trees.apply(disk.files, timeline.changes(from, target)),
      staged: store.trees.apply(
        disk.staged,
        staged.filter(({ name }) => !this.options.isExempt(name)),
      ),
      folders: wanted.folders,
    };
    if (canonicalJson(to) === canonicalJson(disk) && cause === "restore") return;
    const inTheWay = await files.write({ from, to: store.save(this.options.run.id, to), mark: { cause } });
    timeline.journal.reload();
    if (inTheWay) {
      const message = `The files cannot be put back, because these paths are blocked or being changed: ${listSome(inTheWay)}`;
      throw treeChanged(message, "Nothing was written. Move that out of the way, and try again.");
    }
    // Scan again, because a restored `.gitignore` may change which files git ignores.
    const now = await files.scan();
    if (now !== timeline.onDisk) timeline.journal.put({ type: "mark", cause: "work", checkpoint: now });
  }

  /** Creates the checkout. Only a run on a branch has one to create. */
  protected async prepare(_control: UnitControl): Promise<void> {}

  /** Moves HEAD to the checkpoint's commit, or throws if that is not allowed. */
  protected async moveHead(target: Checkpoint): Promise<void> {
    const error = this.headError(this.options.services.store.read(this.timeline.onDisk), target);
    if (error) throw error;
  }

  /** Restores the files that the reused steps leave, before the first of them is replayed. */
  protected async beginRerun(target: string): Promise<void> {
    await this.restore(target, "restore");
  }

  /** Whether every rewind has been undone. An `undo` with no rewind to cancel has undone a rerun's restore instead. */
  #areAllUndone(moves: Mark[]): boolean {
    let depth = 0;
    for (const { cause } of moves) {
      depth += cause === "rewind" ? 1 : -1;
      if (depth < 0) return false;
    }
    return depth === 0;
  }

  async #prepareToWork(): Promise<void> {
    const { timeline } = this;
    const { rerun } = this.options.run.input;
    if (timeline.journal.marks.length === 0) {
      // This creates the run's folder, which `gc` needs in order to find the run's checkpoints.
      const { folders } = this.options.services;
      const own = folders.of(this.options.run.id);
      if (rerun) inheritFingerprints(folders.of(rerun.run), own, { isForFilesOnly: rerun.followsRedaction });
      this.options.snapshots.rememberSecrets();
      const checkpoint = await this.files.scan();
      const state = rerun ? { pending: rerun.start, aliases: rerun.aliases } : {};
      if (rerun && !this.isFork && timeline.differs(rerun.disk, checkpoint)) {
        const message = "Files have changed since this rerun was planned";
        throw treeChanged(message, `Plan it again with: pawl rerun ${this.options.run.id}`);
      }
      timeline.update(state, { type: "mark", cause: "start", checkpoint });
      if (rerun) await this.beginRerun(rerun.target);
    } else {
      const error = this.rewoundError;
      if (error) throw error;
      await this.#checkOutsideChanges();
    }
    [this.#isStale, this.#hasChecked] = [false, true];
  }

  /** Whether this rerun has a new checkout, rather than the one that it was planned on. */
  protected get isFork(): boolean {
    return false;
  }

  async #checkOutsideChanges(): Promise<void> {
    const { timeline } = this;
    const { services, run } = this.options;
    const now = await this.rescan();
    if (now === timeline.onDisk) return;
    const onOtherBranch = this.branchError(now);
    if (onOtherBranch) throw onOtherBranch;
    const changes = timeline.changes(timeline.onDisk, now);
    const own = new Set(
      changes.length > 0 ? changesByRun(services.store, timeline.journal).map(({ name }) => name) : [],
    );
    const overwritten = changes.filter(({ name }) => own.has(name));
    const other = findOtherWriter(services.store, run.id, overwritten);
    this.acceptOutside(now);
    // Nothing more is reused after an outside change, so the pending files must be written now.
    if (changes.length > 0) await this.#writePending();
    const hint = `Look at them, then go on with: pawl resume ${run.id}`;
    if (other)
      throw treeChanged(`While this run waited, run ${other.run} changed its files: ${listSome(other.names)}`, hint);
    const stale = this.#hasChecked && changes.length > 0 && this.approvals.stale();
    if (stale) throw treeChanged(`Files have changed since a person approved them: ${stale.names}`, hint);
  }

  async #writePending(): Promise<void> {
    const { timeline } = this;
    if (timeline.journal.state.pending === undefined) return;
    await timeline.catchUp();
    await this.moveHead(this.options.services.store.read(timeline.current));
    await this.restore(timeline.current, "restore");
    timeline.update({ pending: undefined });
  }

  /**
   * Returns the pending checkpoint as it would be on disk, keeping the current source files and any commit by the user.
   */
  #withCurrentSources(pending: string): string {
    const { timeline } = this;
    const { store } = this.options.services;
    const [wanted, disk] = [store.read(pending), store.read(timeline.onDisk)];
    const sources = store.trees.changes(wanted.files, disk.files).filter(({ name }) => this.options.isExempt(name));
    const isAlias = wanted.head !== disk.head && timeline.originalOf(wanted.head) === timeline.originalOf(disk.head);
    const git = isAlias ? { head: disk.head, staged: disk.staged } : {};
    return store.save(this.options.run.id, { ...wanted, ...git, files: store.trees.apply(wanted.files, sources) });
  }
}
