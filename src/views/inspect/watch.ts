import type { Json } from "../../base/json.ts";
import { addUsage, isStopped, type Kernel, type Run, type Usage } from "../../kernel/index.ts";
import { runsPlan } from "../../runs/session.ts";
import type { Happening, RunView, RunWatch, StepView } from "../types.ts";
import { Fold, type WatchOptions } from "./fold.ts";
import { nextCommand } from "./next.ts";
import { unservedQueue, withQueuedItems } from "./queues.ts";
import type { Step } from "./step-state.ts";
import { summarize, timeView } from "./summary.ts";

/** Adding up a tree of many thousand runs is too slow to do for each frame. */
const TREE_USAGE_KEPT_MS = 2000;
/** Enough to hide a server's latency, and few enough to leave connections for the run. */
const READ_AT_ONCE = 4;

type Seen = NonNullable<Fold["settled"]>;

/** Makes views of a run and its descendants, reading each of their events once. */
export class Watch implements RunWatch {
  readonly #kernel: Kernel;
  readonly #root: Fold;
  readonly #outputs: boolean;
  #unserved: string | undefined;

  constructor(kernel: Kernel, id: string, options: WatchOptions = {}) {
    this.#kernel = kernel;
    this.#root = new Fold(kernel, id, options);
    this.#outputs = options.outputs ?? false;
  }

  get steps(): Fold["steps"] {
    return this.#root.steps;
  }

  get children(): Fold["children"] {
    return this.#root.children;
  }

  async refresh(): Promise<{ run: RunView; happenings: Happening[] }> {
    const happenings: Happening[] = [];
    const { view: run } = await this.#see(this.#root, happenings);
    return { run, happenings: happenings.sort((a, b) => (a.at < b.at ? -1 : Number(a.at > b.at))) };
  }

  async #see(fold: Fold, happenings: Happening[]): Promise<Seen> {
    const kernel = this.#kernel;
    // The row comes first, so that the feed is at least as new as the status.
    const run = await kernel.get(fold.id);
    fold.isPlan = runsPlan(run);
    await fold.read(happenings);
    const queued = isStopped(run.status) ? [] : [...fold.queued.values()];
    const [items] = await this.#seeAll(queued, happenings);
    const started = [...fold.children].flatMap(([step, folds]) =>
      Array.from(folds.values(), (fold) => ({ step, fold })),
    );
    const [children, usageBelow] = await this.#seeAll(started, happenings);
    const recorded = fold.treeUsage ? await this.#usageOfTree(run, fold.treeUsage) : addUsage(run.usage, usageBelow);
    const usage = [...fold.spending.values()].reduce(addUsage, recorded);
    const { summary, failure } = await summarize(kernel, run, usage, this.#outputs);
    const steps: StepView[] = [];
    for (const state of fold.steps.values()) {
      const own = state.view(summary.status);
      own.children = children.get(state.id);
      if (this.#outputs) own.output = await this.#outputOf(fold, state);
      const step = fold.asks.show(withQueuedItems(own, items.get(state.id) ?? []));
      steps.push(step.status === "running" && onlyWaits(step.children) ? { ...step, status: "waiting" } : step);
    }
    const below = [...items.values(), ...children.values()].flat().find(({ unserved }) => unserved)?.unserved;
    const isTended = run.queue !== null ? !isStopped(run.status) : kernel.isHeld(run);
    const unserved = (await unservedQueue(kernel, run)) ?? (isTended ? below : undefined);
    if (run.parent === null) this.#tellUnserved(unserved, happenings);
    // A run that has parked while workers do its items is at work.
    const isOpen = summary.status === "running" || (summary.status === "waiting" && items.size > 0);
    const view: RunView = {
      ...summary,
      status: isOpen ? (onlyWaits(steps) ? "waiting" : "running") : summary.status,
      unserved,
      item: fold.item,
      steps,
      stepsLeftOut: fold.stepsLeftOut,
      next: null,
    };
    if (run.parent === null) view.supersededBy = await kernel.successor(run);
    if (run.parent === null && !view.supersededBy) view.next = nextCommand(view, kernel.isHeld(run), failure);
    fold.settled = isStopped(run.status) ? { view, usage } : undefined;
    return { view, usage };
  }

  /** Their views by step, and what they have used together. */
  async #seeAll(
    below: { step: string; fold: Fold }[],
    happenings: Happening[],
  ): Promise<[Map<string, RunView[]>, Usage]> {
    const seen = below.map(({ fold }) => fold.settled);
    const unseen = [...seen.keys()].filter((index) => !seen[index]).values();
    const reader = async (): Promise<void> => {
      for (const index of unseen) seen[index] = await this.#see(below[index]?.fold as Fold, happenings);
    };
    // A failure is told only when none is still reading, because the caller may refresh again.
    const ends = below.length === 0 ? [] : await Promise.allSettled(Array.from({ length: READ_AT_ONCE }, reader));
    for (const end of ends) if (end.status === "rejected") throw end.reason;
    const views = new Map<string, RunView[]>();
    let total: Usage = {};
    for (const [index, { step }] of below.entries()) {
      const { view, usage } = seen[index] as Seen;
      if (!views.get(step)?.push(view)) views.set(step, [view]);
      total = addUsage(total, usage);
    }
    return [views, total];
  }

  #tellUnserved(queue: string | undefined, happenings: Happening[]): void {
    if (queue && !this.#unserved) happenings.push({ type: "waiting", queue, at: timeView(Date.now()), path: [] });
    this.#unserved = queue;
  }

  async #usageOfTree({ id, status }: Run, kept: { at: number; usage: Usage }): Promise<Usage> {
    if (!isStopped(status) && Date.now() - kept.at < TREE_USAGE_KEPT_MS) return kept.usage;
    return Object.assign(kept, { usage: await this.#kernel.usage(id), at: Date.now() }).usage;
  }

  async #outputOf({ id }: Fold, { output, outputSeq }: Step): Promise<Json> {
    if (output !== undefined || outputSeq === undefined) return output ?? null;
    return (await this.#kernel.value(id, outputSeq)) as Json;
  }
}

function onlyWaits(parts: { status: string }[] = []): boolean {
  return parts.some(({ status }) => status === "waiting") && !parts.some(({ status }) => status === "running");
}
