import { addUsage, isStopped, type KernelReader, type Run, type Usage } from "../../kernel/index.ts";
import { changes } from "../changes.ts";
import { timeView } from "../format.ts";
import type { Happening, RunView, RunWatch, WaitOptions } from "../types.ts";
import { nextCommand } from "./next.ts";
import { unservedQueue } from "./queues.ts";
import { rowStatus, runStatus } from "./status.ts";
import { type Below, countTolerated, stepViews } from "./steps.ts";
import { summarize } from "./summary.ts";
import { type Seen, type WatchedRun, type WatchOptions, watchRoot } from "./watched-run.ts";

/** The usage of a tree is cached this long, because adding up thousands of runs is too slow to do for each frame. */
const TREE_USAGE_KEPT_MS = 2000;
/** This is enough to hide a server's latency, and few enough to leave connections for the run. */
const READ_AT_ONCE = 4;

/** Makes views of a run and its descendants, reading each of their events once. */
export class Watch implements RunWatch {
  readonly root: WatchedRun;
  readonly #records: KernelReader;
  readonly #outputs: boolean;
  #unserved: string | undefined;

  constructor(records: KernelReader, id: string, options: WatchOptions = {}) {
    this.#records = records;
    this.root = watchRoot(records, id, options);
    this.#outputs = options.outputs ?? false;
  }

  /** `row` saves reading the run's row, for a caller that has just done so. */
  async refresh(row?: Run): Promise<{ run: RunView; happenings: Happening[] }> {
    const happenings: Happening[] = [];
    const { view: run } = await this.#see(this.root, happenings, row);
    return { run, happenings: happenings.sort((a, b) => (a.at < b.at ? -1 : Number(a.at > b.at))) };
  }

  async until(isDone: (run: RunView) => boolean | Promise<boolean>, options?: WaitOptions): Promise<RunView> {
    for await (const _ of changes(this.#records, [this.root.id], options)) {
      const { run } = await this.refresh();
      if (options?.signal?.aborted || (await isDone(run))) return run;
    }
    return (await this.refresh()).run;
  }

  async #see(watched: WatchedRun, happenings: Happening[], known?: Run): Promise<Seen> {
    const records = this.#records;
    // Read the row first, so that the feed is at least as new as the status.
    const run = known ?? (await records.get(watched.id));
    const model = await watched.read(run, happenings);
    const { state } = model;
    const below = await this.#seeBelow(watched, run, happenings);
    const own = [...state.spending.values()].map(({ usage }) => usage).reduce(addUsage, {});
    const usage = [...below.values()].map((each) => each.usage).reduce(addUsage, addUsage(run.usage, own));
    const row = rowStatus(records, run);
    const steps = stepViews(model, row, below);
    if (this.#outputs) for (const step of steps) step.output = await watched.outputOf(step.id);
    const runsBelow = [...below.values()].flatMap(({ children, items }) => [...items, ...children]);
    const isTended = run.queue !== null ? !isStopped(run.status) : records.isHeld(run);
    const unserved =
      (await unservedQueue(records, run)) ?? (isTended ? runsBelow.find((each) => each.unserved)?.unserved : undefined);
    const hasQueuedItems = [...below.values()].some(({ items }) => items.length > 0);
    const status = runStatus(row, steps, hasQueuedItems);
    const { summary, failure } = await summarize(records, run, usage, this.#outputs);
    const view: RunView = {
      ...{ ...summary, status, tolerated: countTolerated(state, status), unserved, ...watched.startedBy, steps },
      stepsLeftOut: state.leftOut.steps + state.leftOut.items || undefined,
      next: null,
    };
    if (run.parent === null) {
      this.#tellUnserved(unserved, happenings);
      view.supersededBy = await records.successor(run);
      if (!view.supersededBy) view.next = nextCommand(view, records.isHeld(run), failure);
    }
    watched.seen = { run, row, view, below, failure, usage };
    return watched.seen;
  }

  /** Refreshes the runs that each step has started, and returns them by step. */
  async #seeBelow(watched: WatchedRun, run: Run, happenings: Happening[]): Promise<Map<string, Below>> {
    const { followed, others } = watched.children();
    const unseen = followed.filter((child) => !child.isSettled).values();
    const reader = async (): Promise<void> => {
      for (const child of unseen) await this.#see(child, happenings);
    };
    // Wait for every reader before reporting a failure, because the caller may refresh again.
    const ends = followed.length === 0 ? [] : await Promise.allSettled(Array.from({ length: READ_AT_ONCE }, reader));
    for (const end of ends) if (end.status === "rejected") throw end.reason;

    const below = new Map<string, Below>();
    const entryOf = (step: string): Below =>
      below.get(step) ?? (below.set(step, { children: [], items: [], usage: {} }).get(step) as Below);
    for (const { seen, step, isQueuedItem } of followed) {
      const entry = entryOf(step);
      entry[isQueuedItem ? "items" : "children"].push((seen as Seen).view);
      entry.usage = addUsage(entry.usage, (seen as Seen).usage);
    }
    const branches = others.length > 0 ? await this.#usageOfBranches(watched, run) : undefined;
    for (const [id, { step }] of others) entryOf(step).usage = addUsage(entryOf(step).usage, branches?.get(id) ?? {});
    return below;
  }

  async #usageOfBranches(watched: WatchedRun, { id, status }: Run): Promise<Map<string, Usage>> {
    const kept = watched.branches;
    if (kept && !isStopped(status) && Date.now() - kept.at < TREE_USAGE_KEPT_MS) return kept.usage;
    const usage = new Map((await this.#records.usageByChild(id)).map((branch) => [branch.child, branch.usage]));
    watched.branches = { at: Date.now(), usage };
    return usage;
  }

  #tellUnserved(queue: string | undefined, happenings: Happening[]): void {
    if (queue && !this.#unserved) happenings.push({ type: "waiting", queue, at: timeView(Date.now()), path: [] });
    this.#unserved = queue;
  }
}
