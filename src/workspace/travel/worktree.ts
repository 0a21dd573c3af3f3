// A worktree whose files are kept in the database too, so that its unit can work, be checked and land on different machines.
import type { Command } from "../../plan/plan.ts";
import type { Outcome, UnitControl, UnitRequest } from "../../process/unit.ts";
import type { GitContext } from "../git/run.ts";
import type { Comparison, Landing, LeaveOptions, Workspace, Worktree, WorktreeSpec, WorktreeTravel } from "../types.ts";
import type { WorktreeWorkspace } from "../worktrees/worktree.ts";
import { Publisher, refuseIfStuck, type TravelContext } from "./publisher.ts";
import { NAMES, readSyncState, type SyncState } from "./shared-store.ts";

export async function diffOf(
  { transfer }: TravelContext,
  inner: Workspace,
  comparisons: Comparison[],
): Promise<string> {
  for (const { from, to } of comparisons) for (const id of [from, to]) await transfer.fetch(id);
  return inner.diff(comparisons);
}

export async function isSame({ transfer }: TravelContext, inner: Workspace, a: string, b: string): Promise<boolean> {
  for (const id of [a, b]) await transfer.fetch(id);
  return inner.isSame(a, b);
}

/** `repos` are the git folders of the worktree's ancestors. */
export async function openWorktree(
  context: TravelContext,
  parent: Workspace,
  spec: WorktreeSpec,
  repos: GitContext[],
): Promise<Worktree> {
  const { shared, transfer, holder } = context;
  if (spec.origin === null) return parent.worktree(spec);
  await transfer.fetch(spec.origin);
  const inner = (await parent.worktree(spec)) as WorktreeWorkspace;
  const synced = await readSyncState(shared, NAMES.worktree + spec.path);
  const worktree = new TravellingWorktree(context, inner, spec, synced, [inner.repo, ...repos]);
  if (synced && synced.holder !== holder) await worktree.arrive(synced);
  return worktree;
}

class TravellingWorktree implements Worktree, WorktreeTravel {
  readonly travel: WorktreeTravel = this;
  readonly copy: string[] | undefined;
  readonly #context: TravelContext;
  readonly #inner: WorktreeWorkspace;
  readonly #origin: string;
  readonly #repos: GitContext[];
  readonly #publisher: Publisher;
  #received: string[];

  constructor(
    context: TravelContext,
    inner: WorktreeWorkspace,
    spec: WorktreeSpec,
    synced: SyncState | undefined,
    repos: GitContext[],
  ) {
    this.copy = spec.copy;
    this.#context = context;
    this.#inner = inner;
    this.#origin = spec.origin as string;
    this.#repos = repos;
    this.#received = synced?.received ?? [];
    this.#publisher = new Publisher(context, NAMES.worktree + spec.path, synced, () => this.send());
  }

  get timeline(): Worktree["timeline"] {
    return this.#inner.timeline;
  }

  get folder(): string {
    return this.#inner.folder;
  }

  get work(): string {
    return this.#inner.work;
  }

  /** Takes over from another machine. */
  async arrive(synced: SyncState): Promise<void> {
    refuseIfStuck(synced);
    if (synced.checkpoint) await this.#take(synced.checkpoint);
    await this.#publisher.update({});
  }

  async send(): Promise<string> {
    await this.#context.syncArtifacts();
    return (await this.snapshot(this.folder)) as string;
  }

  async receive(name: string, span: string): Promise<void> {
    if (this.#received.includes(name)) return;
    const synced = (await readSyncState(this.#context.shared, NAMES.worktree + name)) as SyncState;
    await this.#take(synced.checkpoint as string, span);
    await this.#context.syncArtifacts();
    this.#received = [...this.#received, name];
    await this.#publisher.update({ origin: this.#origin, checkpoint: synced.checkpoint, received: this.#received });
  }

  async handBack(): Promise<void> {
    await this.#publisher.publish();
    await this.#inner.forget();
  }

  async recover(work: string, request: UnitRequest): Promise<void> {
    if (this.#inner.isAccepted) return;
    await this.#take(work);
    await this.#inner.leave(request, { accepted: true, stay: false });
  }

  afterWork(): Promise<void> {
    return this.#publisher.afterWork();
  }

  claim(control: UnitControl): Promise<string | undefined> {
    return this.#inner.claim(control);
  }

  async enter(request: Pick<UnitRequest, "runId" | "name">, control: UnitControl): Promise<Outcome<unknown>> {
    await this.#publisher.beforeWork();
    await this.#context.syncArtifacts();
    return this.#inner.enter(request, control);
  }

  async snapshot(folder: string): Promise<string | null> {
    const id = await this.#inner.snapshot(folder);
    if (id) await this.#context.transfer.send(id, this.#repos);
    return id;
  }

  diff(comparisons: Comparison[]): Promise<string> {
    return diffOf(this.#context, this.#inner, comparisons);
  }

  isSame(a: string, b: string): Promise<boolean> {
    return isSame(this.#context, this.#inner, a, b);
  }

  worktree(spec: WorktreeSpec): Promise<Worktree> {
    return openWorktree(this.#context, this.#inner, spec, this.#repos);
  }

  async leave(request: UnitRequest, how: LeaveOptions): Promise<{ notice?: string }> {
    // Publish first, because the git folder that holds the only copy of the commits is about to be removed.
    if (how.accepted || how.isUndecided) await this.#publisher.publish();
    const left = await this.#inner.leave(request, how);
    if (how.accepted || how.isUndecided) await this.#context.transfer.send(this.work, this.#repos);
    await this.#publisher.update({ origin: this.#origin });
    return left;
  }

  land(request: UnitRequest, check: Command | undefined, control: UnitControl): Promise<Landing> {
    return this.#inner.land(request, check, control);
  }

  noteLanded(outcome: "landed" | "skipped"): void {
    this.#inner.noteLanded(outcome);
  }

  async #take(checkpoint: string, span?: string): Promise<void> {
    await this.#context.transfer.fetch(checkpoint);
    await this.#inner.replaceWith(checkpoint, span);
  }
}
