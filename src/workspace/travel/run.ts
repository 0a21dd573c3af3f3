// The workspace of a run whose files travel: a queued run on a branch, a run that queues worktrees, or one of its items.
import { PawlError } from "../../base/errors.ts";
import type { Outcome, UnitControl, UnitRequest } from "../../process/unit.ts";
import { BranchWorkspace } from "../branch/workspace.ts";
import { FolderWorkspace } from "../folder-workspace.ts";
import { bareGitContext } from "../git/repository.ts";
import type { GitContext } from "../git/run.ts";
import type { Workspaces } from "../open.ts";
import { secretsOf } from "../services.ts";
import type { Span } from "../store/journal.ts";
import type { Comparison, RunFiles, RunWorkspace, Travel, Worktree, WorktreeSpec } from "../types.ts";
import { holderHere, newHolder, setAside } from "./arrival.ts";
import { syncArtifacts } from "./artifacts.ts";
import { unpackCommits } from "./commits.ts";
import { Publisher, refuseIfStuck, type TravelContext } from "./publisher.ts";
import { NAMES, readSyncState, type SharedStore, type SyncState } from "./shared-store.ts";
import { CheckpointTransfer } from "./transfer.ts";
import { diffOf, isSame, openWorktree } from "./worktree.ts";

export interface TravelOptions {
  shared: SharedStore;
  /** The id of the top-level run. */
  root: string;
  /** The epoch of the claim under which this process holds the run. */
  epoch: number;
  /** Whether the run's own folder travels, and not only its worktrees. */
  moves: boolean;
  /** Returns the ids of the children that run beside the run. */
  children(): Promise<string[]>;
  /** Opens the plain local workspace, which this module wraps. */
  open(): Promise<RunWorkspace>;
}

/** A span as it is stored in the database, so that any machine can show a step's diff. */
export type SentSpan = Span & { after: string; at: number };

export async function transferFor(
  workspaces: Workspaces,
  shared: SharedStore,
  run: RunFiles,
): Promise<{ transfer: CheckpointTransfer; home: GitContext }> {
  const { services } = workspaces;
  const { common } = await workspaces.requireRepository(
    run.folder,
    "A run that can move between machines",
    "use a clone of its repository",
  );
  const home = bareGitContext(common, services.env);
  const secrets = (): ReturnType<typeof secretsOf> => secretsOf(services, run.id, run.secrets);
  return { transfer: new CheckpointTransfer({ store: services.store, shared, run: run.id, home, secrets }), home };
}

export async function openTravelling(
  workspaces: Workspaces,
  run: RunFiles,
  options: TravelOptions,
): Promise<RunWorkspace> {
  const { services } = workspaces;
  const { shared, epoch, moves } = options;
  const { transfer, home } = await transferFor(workspaces, shared, run);
  const synced = await readSyncState(shared, NAMES.run + run.id);
  const isArriving = synced !== undefined && synced.holder !== holderHere(services, run.id);
  const commits = run.input?.branch?.startCommits;
  if (isArriving) refuseIfStuck(synced);
  if (isArriving && !moves && run.input) {
    throw new PawlError("FOLDER_MISSING", `The files of run ${run.id} are on the machine that began it`, {
      hint: "Resume it there. Only a queued run on a branch can move, unless it is a rerun.",
    });
  }
  if (isArriving) await setAside(services, run.id, await options.children());
  if (synced?.checkpoint) await transfer.fetch(synced.checkpoint);
  else if (commits) await unpackCommits(home, JSON.parse((await shared.blob(commits)) as string), run.id);

  const inner = await options.open();
  // `arrival` is used only if the checkout has yet to be created.
  if (inner instanceof BranchWorkspace) inner.arrival = synced?.checkpoint;
  const holder = holderHere(services, run.id) ?? newHolder(services, run.id);
  const context = {
    shared,
    transfer,
    epoch,
    holder,
    syncArtifacts: () => syncArtifacts(services, shared, transfer, options.root),
  };
  const workspace = new TravellingRun(context, inner, { run: run.id, synced, moves });
  await workspace.publisher.update(isArriving && synced.checkpoint ? { hasMoved: true } : {});
  return workspace;
}

class TravellingRun implements RunWorkspace, Travel {
  readonly travel: Travel = this;
  readonly publisher: Publisher;
  readonly #context: TravelContext;
  readonly #inner: RunWorkspace;
  /** The same workspace, if its own files travel. */
  readonly #moving: BranchWorkspace | undefined;
  readonly #repos: GitContext[];

  constructor(
    context: TravelContext,
    inner: RunWorkspace,
    { run, synced, moves }: { run: string; synced?: SyncState; moves: boolean },
  ) {
    this.#context = context;
    this.#inner = inner;
    this.#moving = moves && inner instanceof BranchWorkspace ? inner : undefined;
    this.#repos = inner instanceof FolderWorkspace ? [inner.files.repo] : [];
    this.publisher = new Publisher(context, NAMES.run + run, synced, () => this.#sendFiles());
  }

  get timeline(): RunWorkspace["timeline"] {
    return this.#inner.timeline;
  }

  get approvals(): RunWorkspace["approvals"] {
    return this.#inner.approvals;
  }

  get folder(): string {
    return this.#inner.folder;
  }

  get isClaimed(): boolean {
    return this.#inner.isClaimed;
  }

  async afterWork(): Promise<void> {
    if (this.#moving) await this.publisher.afterWork();
  }

  claim(control: UnitControl): Promise<string | undefined> {
    return this.#inner.claim(control);
  }

  async enter(request: Pick<UnitRequest, "runId" | "name">, control: UnitControl): Promise<Outcome<unknown>> {
    await this.publisher.beforeWork();
    if (this.#moving) await this.#context.syncArtifacts();
    return this.#inner.enter(request, control);
  }

  async snapshot(folder: string): Promise<string | null> {
    const id = await this.#inner.snapshot(folder);
    if (id && this.#moving) await this.#context.transfer.send(id, this.#repos);
    return id;
  }

  diff(comparisons: Comparison[]): Promise<string> {
    return diffOf(this.#context, this.#inner, comparisons);
  }

  isSame(a: string, b: string): Promise<boolean> {
    return isSame(this.#context, this.#inner, a, b);
  }

  worktree(spec: WorktreeSpec): Promise<Worktree> {
    const branch = this.#inner instanceof BranchWorkspace ? this.#inner.copied : [];
    if (!this.#moving && !spec.isQueued) return this.#inner.worktree(spec);
    return openWorktree(this.#context, this.#inner, { ...spec, copy: [...branch, ...(spec.copy ?? [])] }, this.#repos);
  }

  handOut(): void {
    this.#inner.handOut();
  }

  async stop(how: { completes: boolean }): Promise<void> {
    await this.#inner.stop(how);
    if (this.#moving) await (how.completes ? this.publisher.publish() : this.publisher.afterWork());
  }

  release(how: { isWorking: boolean }): Promise<void> {
    return this.#inner.release(how);
  }

  async #sendFiles(): Promise<string> {
    const workspace = this.#moving as BranchWorkspace;
    const { transfer, shared } = this.#context;
    await this.#context.syncArtifacts();
    const now = await workspace.files.scan();
    const portable = workspace.withoutSetup(now);
    await transfer.send(portable, this.#repos);
    const { spans, state } = workspace.timeline.journal;
    const span = spans.get(state.working ?? "");
    if (span && workspace.store.changes(span.before, now).length > 0) {
      // A span that began on another machine keeps its original `before`.
      const begun: Partial<SentSpan> = JSON.parse((await shared.get(NAMES.span + span.name)) ?? "{}");
      const sent: SentSpan = { ...span, at: Date.now(), ...begun, after: now };
      // Ignore a failure here. A diff is not worth stopping the run for, and `before` may hold a since-removed secret.
      const travels = Promise.all([sent.before, now].map((id) => transfer.send(id, this.#repos)));
      await travels.then(
        () => shared.set(NAMES.span + span.name, JSON.stringify(sent)),
        () => {},
      );
    }
    return portable;
  }
}
