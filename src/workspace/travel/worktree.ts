// A worktree whose files are kept in the database too, so that its unit can work, be checked and land on different machines.
import type { Command } from "../../plan/plan.ts";
import type { Outcome, UnitControl, UnitRequest } from "../../process/unit.ts";
import type { Place } from "../git/run.ts";
import type { Comparison, Landing, Leaving, Workspace, Worktree, WorktreeSpec, WorktreeTravel } from "../types.ts";
import type { WorktreeWorkspace } from "../worktrees/worktree.ts";
import { NAMES, readSlot, type Slot } from "./depot.ts";
import { Publisher, refuseIfStuck, type Stay } from "./publisher.ts";

export async function diffOf({ courier }: Stay, inner: Workspace, comparisons: Comparison[]): Promise<string> {
  for (const { from, to } of comparisons) for (const id of [from, to]) await courier.fetch(id);
  return inner.diff(comparisons);
}

export async function isSame({ courier }: Stay, inner: Workspace, a: string, b: string): Promise<boolean> {
  for (const id of [a, b]) await courier.fetch(id);
  return inner.isSame(a, b);
}

/** `places` are the git folders of the workspaces above it. */
export async function openWorktree(
  stay: Stay,
  parent: Workspace,
  spec: WorktreeSpec,
  places: Place[],
): Promise<Worktree> {
  const { depot, courier, holder } = stay;
  if (spec.origin === null) return parent.worktree(spec);
  await courier.fetch(spec.origin);
  const inner = (await parent.worktree(spec)) as WorktreeWorkspace;
  const slot = await readSlot(depot, NAMES.worktree + spec.path);
  const worktree = new TravellingWorktree(stay, inner, spec, slot, [inner.place, ...places]);
  if (slot && slot.holder !== holder) await worktree.arrive(slot);
  return worktree;
}

class TravellingWorktree implements Worktree, WorktreeTravel {
  readonly travel: WorktreeTravel = this;
  readonly copy: string[] | undefined;
  readonly #stay: Stay;
  readonly #inner: WorktreeWorkspace;
  readonly #origin: string;
  readonly #places: Place[];
  readonly #publisher: Publisher;
  #received: string[];

  constructor(stay: Stay, inner: WorktreeWorkspace, spec: WorktreeSpec, slot: Slot | undefined, places: Place[]) {
    this.copy = spec.copy;
    this.#stay = stay;
    this.#inner = inner;
    this.#origin = spec.origin as string;
    this.#places = places;
    this.#received = slot?.received ?? [];
    this.#publisher = new Publisher(stay, NAMES.worktree + spec.path, slot, () => this.send());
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
  async arrive(slot: Slot): Promise<void> {
    refuseIfStuck(slot);
    if (slot.checkpoint) await this.#take(slot.checkpoint);
    await this.#publisher.update({});
  }

  async send(): Promise<string> {
    await this.#stay.syncArtifacts();
    return (await this.snapshot(this.folder)) as string;
  }

  async receive(name: string, span: string): Promise<void> {
    if (this.#received.includes(name)) return;
    const slot = (await readSlot(this.#stay.depot, NAMES.worktree + name)) as Slot;
    await this.#take(slot.checkpoint as string, span);
    await this.#stay.syncArtifacts();
    this.#received = [...this.#received, name];
    await this.#publisher.update({ origin: this.#origin, checkpoint: slot.checkpoint, received: this.#received });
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
    await this.#stay.syncArtifacts();
    return this.#inner.enter(request, control);
  }

  async snapshot(folder: string): Promise<string | null> {
    const id = await this.#inner.snapshot(folder);
    if (id) await this.#stay.courier.send(id, this.#places);
    return id;
  }

  diff(comparisons: Comparison[]): Promise<string> {
    return diffOf(this.#stay, this.#inner, comparisons);
  }

  isSame(a: string, b: string): Promise<boolean> {
    return isSame(this.#stay, this.#inner, a, b);
  }

  worktree(spec: WorktreeSpec): Promise<Worktree> {
    return openWorktree(this.#stay, this.#inner, spec, this.#places);
  }

  async leave(request: UnitRequest, how: Leaving): Promise<{ notice?: string }> {
    // Its git folder, which alone has its commits, is about to go.
    if (how.accepted || how.isUndecided) await this.#publisher.publish();
    const left = await this.#inner.leave(request, how);
    if (how.accepted || how.isUndecided) await this.#stay.courier.send(this.work, this.#places);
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
    await this.#stay.courier.fetch(checkpoint);
    await this.#inner.replaceWith(checkpoint, span);
  }
}
