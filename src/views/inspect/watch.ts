import { addUsage, isStopped, type KernelReader, type Run, type Usage } from "../../kernel/index.ts";
import { changes } from "../changes.ts";
import { timeView } from "../format.ts";
import type { ProgressEntry, RunView, RunWatch, WaitOptions } from "../types.ts";
import { nextCommand } from "./next.ts";
import { unservedQueue } from "./queues.ts";
import { rowStatus, runStatus } from "./status.ts";
import { countTolerated, type StepChildren, stepViews } from "./steps.ts";
import { summarize } from "./summary.ts";
import { type RunSnapshot, type WatchedRun, type WatchOptions, watchRoot } from "./watched-run.ts";

/** The usage of a tree is cached this long, because adding up thousands of runs is too slow to do for each frame. */
const TREE_USAGE_KEPT_MS = 2000;
/** This is enough to hide a server's latency, and few enough to leave connections for the run. */
const READ_AT_ONCE = 4;

/** Makes views of a run and its descendants, reading each of their events once. */
export class Watch implements RunWatch {
  readonly root: WatchedRun;
  readonly #kernel: KernelReader;
  readonly #outputs: boolean;
  #unserved: string | undefined;

  constructor(kernel: KernelReader, id: string, options: WatchOptions = {}) {
    this.#kernel = kernel;
    this.root = watchRoot(kernel, id, options);
    this.#outputs = options.outputs ?? false;
  }

  /** `row` saves reading the run's row, for a caller that has just done so. */
  async refresh(row?: Run): Promise<{ run: RunView; progress: ProgressEntry[] }> {
    const progress: ProgressEntry[] = [];
    const { view: run } = await this.#refreshRun(this.root, progress, row);
    return { run, progress: progress.sort((a, b) => (a.at < b.at ? -1 : Number(a.at > b.at))) };
  }

  async until(isDone: (run: RunView) => boolean | Promise<boolean>, options?: WaitOptions): Promise<RunView> {
    for await (const _ of changes(this.#kernel, [this.root.id], options)) {
      const { run } = await this.refresh();
      if (options?.signal?.aborted || (await isDone(run))) return run;
    }
    return (await this.refresh()).run;
  }

  async #refreshRun(watched: WatchedRun, progress: ProgressEntry[], known?: Run): Promise<RunSnapshot> {
    const kernel = this.#kernel;
    // Read the row first, so that the feed is at least as new as the status.
    const run = known ?? (await kernel.get(watched.id));
    const model = await watched.read(run, progress);
    const { state } = model;
    const below = await this.#refreshChildren(watched, run, progress);
    const own = [...state.spending.values()].map(({ usage }) => usage).reduce(addUsage, {});
    const usage = [...below.values()].map((each) => each.usage).reduce(addUsage, addUsage(run.usage, own));
    const row = rowStatus(kernel, run);
    const steps = stepViews(model, row, below);
    if (this.#outputs) for (const step of steps) step.output = await watched.outputOf(step.id);
    const runsBelow = [...below.values()].flatMap(({ children, items }) => [...items, ...children]);
    const isTended = run.queue !== null ? !isStopped(run.status) : kernel.isHeld(run);
    const unserved =
      (await unservedQueue(kernel, run)) ?? (isTended ? runsBelow.find((each) => each.unserved)?.unserved : undefined);
    const hasQueuedItems = [...below.values()].some(({ items }) => items.length > 0);
    const status = runStatus(row, steps, hasQueuedItems);
    const { summary, failure } = await summarize(kernel, run, usage, this.#outputs);
    const view: RunView = {
      ...{ ...summary, status, tolerated: countTolerated(state, status), unserved, ...watched.startedBy, steps },
      stepsLeftOut: state.leftOut.steps + state.leftOut.items || undefined,
      next: null,
    };
    if (run.parent === null) {
      this.#reportUnserved(unserved, progress);
      view.supersededBy = await kernel.successor(run);
      if (!view.supersededBy) view.next = nextCommand(view, kernel.isHeld(run), failure);
    }
    watched.snapshot = { run, row, view, below, failure, usage };
    return watched.snapshot;
  }

  /** Refreshes the runs that each step has started, and returns them by step. */
  async #refreshChildren(watched: WatchedRun, run: Run, progress: ProgressEntry[]): Promise<Map<string, StepChildren>> {
    const { followed, others } = watched.children();
    const stale = followed.filter((child) => !child.isSettled).values();
    const reader = async (): Promise<void> => {
      for (const child of stale) await this.#refreshRun(child, progress);
    };
    // Wait for every reader before reporting a failure, because the caller may refresh again.
    const ends = followed.length === 0 ? [] : await Promise.allSettled(Array.from({ length: READ_AT_ONCE }, reader));
    for (const end of ends) if (end.status === "rejected") throw end.reason;

    const below = new Map<string, StepChildren>();
    const entryOf = (step: string): StepChildren =>
      below.get(step) ?? (below.set(step, { children: [], items: [], usage: {} }).get(step) as StepChildren);
    for (const { snapshot, step, isQueuedItem } of followed) {
      const entry = entryOf(step);
      entry[isQueuedItem ? "items" : "children"].push((snapshot as RunSnapshot).view);
      entry.usage = addUsage(entry.usage, (snapshot as RunSnapshot).usage);
    }
    const branches = others.length > 0 ? await this.#usageOfBranches(watched, run) : undefined;
    for (const [id, { step }] of others) entryOf(step).usage = addUsage(entryOf(step).usage, branches?.get(id) ?? {});
    return below;
  }

  async #usageOfBranches(watched: WatchedRun, { id, status }: Run): Promise<Map<string, Usage>> {
    const kept = watched.branches;
    if (kept && !isStopped(status) && Date.now() - kept.at < TREE_USAGE_KEPT_MS) return kept.usage;
    const usage = new Map((await this.#kernel.usageByChild(id)).map((branch) => [branch.child, branch.usage]));
    watched.branches = { at: Date.now(), usage };
    return usage;
  }

  #reportUnserved(queue: string | undefined, progress: ProgressEntry[]): void {
    if (queue && !this.#unserved) progress.push({ type: "waiting", queue, at: timeView(Date.now()), path: [] });
    this.#unserved = queue;
  }
}
