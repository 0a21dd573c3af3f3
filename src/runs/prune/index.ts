// Removes old runs, with their logs and the stored values that only they use.
import type { Kernel, Run } from "../../kernel/index.ts";
import { timeView } from "../../views/format.ts";
import { pagesOfRuns } from "../../views/inspect/list.ts";
import { bytesOf, PendingDeletion } from "./folders.ts";
import { type EndedTree, type PruneContext, Retention, treeOf } from "./retention.ts";
import type { OldRun, OldRuns } from "./views.ts";

export { finishRemovals } from "./folders.ts";

/** Batches are small so that other writers do not wait long, and so that the checks on a batch are still current. */
const BATCH = 500;
const PAGE = 5000;
export const ENDED: readonly string[] = ["completed", "failed", "canceled"];

export interface PruneOptions {
  /** Only trees that have not changed for this long. */
  olderThanMs: number;
  /** Which top-level runs to consider. */
  where(run: Run): boolean;
  /** Worktrees that the caller removes first. */
  removing?: Set<string>;
  /** The user named the run, and so accepts losing what it left on other machines. */
  isNamed?: boolean;
}

function* batches<T>(all: T[]): Generator<T[]> {
  for (let from = 0; from < all.length; from += BATCH) yield all.slice(from, from + BATCH);
}

/**
 * Tracks which runs are needed by reruns. A rerun reads its earlier run's results and checkpoints for as long as it
 * exists.
 */
class Reruns {
  readonly #pasts = new Map<string, string>();

  add({ id, labels }: Run): void {
    if (typeof labels.past === "string") this.#pasts.set(id, labels.past);
  }

  forget(ids: string[]): void {
    for (const id of ids) this.#pasts.delete(id);
  }

  /** Maps each run that a remaining run needs, directly or indirectly, to the rerun that refers to it. */
  neededBy(stays: (id: string) => boolean): Map<string, string> {
    const needed = new Map<string, string>();
    for (let id of [...this.#pasts.keys()].filter(stays)) {
      for (let past = this.#pasts.get(id); past && !needed.has(past); id = past, past = this.#pasts.get(id)) {
        needed.set(past, id);
      }
    }
    return needed;
  }
}

/** Returns the ids of the runs that have been rerun since the given time. */
async function rerunSince(kernel: Kernel, since: number): Promise<Set<unknown>> {
  const repeated = new Set<unknown>();
  for await (const page of pagesOfRuns(kernel, { limit: 20 })) {
    for (const { createdAt, labels } of page) {
      if (createdAt < since) return repeated;
      repeated.add(labels.past);
    }
  }
  return repeated;
}

function viewOf({ id, title, status, updatedAt }: Run): OldRun {
  return { id, workflow: title, status: status as OldRun["status"], endedAt: timeView(updatedAt), bytes: 0 };
}

export async function findOldRuns(context: PruneContext, options: PruneOptions): Promise<OldRuns> {
  const { kernel } = context;
  await kernel.ready();
  const now = kernel.clock.now();
  const until = now - options.olderThanMs;
  const reruns = new Reruns();
  const old = new Map<string, OldRun>();
  for await (const page of pagesOfRuns(kernel, { limit: PAGE })) {
    for (const run of page) {
      reruns.add(run);
      if (ENDED.includes(run.status) && run.updatedAt <= until && options.where(run)) old.set(run.id, viewOf(run));
    }
  }
  const retention = await Retention.of(context, options);
  const trees: EndedTree[] = [];
  // Sorting by id keeps a batch's events close together, so its commit writes few pages.
  for (const ids of batches([...old.keys()].sort())) {
    for (const runs of await kernel.trees(ids)) {
      const tree = treeOf(runs);
      const view = old.get(tree.root) as OldRun;
      const isHeld = runs.some((run) => kernel.isHeld(run));
      trees.push(tree);
      view.spared = isHeld ? "its steps are still being ended" : await retention.reasonToKeep(tree);
      view.bytes = retention.foldersOf(tree).reduce((sum, folder) => sum + bytesOf(folder), 0);
    }
  }
  for (const [id, rerun] of reruns.neededBy((id) => !old.has(id) || old.get(id)?.spared !== undefined)) {
    const view = old.get(id);
    if (view) view.spared ??= `its rerun ${rerun} needs it`;
  }
  const runs = [...old.values()];
  const removing = trees.filter(({ root }) => !old.get(root)?.spared);
  return { runs, remove: () => remove(context, removing, { ...options, removing: undefined }, { reruns, now, until }) };
}

/** The user may have taken a while to confirm, so each tree is checked again just before it is removed. */
async function remove(
  context: PruneContext,
  removing: EndedTree[],
  options: PruneOptions,
  { reruns, now, until }: { reruns: Reruns; now: number; until: number },
): Promise<string[]> {
  const { kernel } = context;
  const retention = await Retention.of(context, options);
  const removed: string[] = [];
  // A run is removed only after its reruns, so that a kill cannot leave a rerun without its earlier run.
  for (let left = removing, before = -1; left.length > 0 && removed.length > before; ) {
    before = removed.length;
    const needed = reruns.neededBy(() => true);
    const free = left.filter(({ root }) => !needed.has(root));
    left = left.filter(({ root }) => needed.has(root));
    for (const batch of batches(free)) {
      const trees: EndedTree[] = [];
      for (const tree of batch) if (!(await retention.reasonToKeep(tree))) trees.push(tree);
      const repeated = await rerunSince(kernel, now);
      const deletion = new PendingDeletion(context, trees, retention);
      const roots = trees.map(({ root }) => root).filter((id) => !repeated.has(id));
      const gone = await kernel.remove(roots, until);
      await deletion.clear();
      reruns.forget(gone);
      removed.push(...gone);
    }
  }
  return removed;
}
