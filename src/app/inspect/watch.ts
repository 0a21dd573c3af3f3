import type { Json } from "../../base/json.ts";
import type { FlowInput } from "../../flow/input.ts";
import { parseName } from "../../flow/names.ts";
import type { Note } from "../../flow/notes.ts";
import { addUsage, isStopped, type Kernel, type Run, type RunEvent, type Usage } from "../../kernel/index.ts";
import { runsPlan } from "../session.ts";
import type { Happening, RunView, RunWatch, StepView } from "../views.ts";
import { Asks } from "./asks.ts";
import { applyCodeEvent } from "./code-steps.ts";
import { nextCommand } from "./next.ts";
import { unservedQueue, withQueuedItems } from "./queues.ts";
import { type News, type StepEvent, StepState } from "./step-state.ts";
import { summarize, timeView, withinItem } from "./summary.ts";

interface WatchOptions {
  /** Load the outputs of the run, its steps and its descendants. */
  outputs?: boolean;
  /** What happened before this time shapes the view, and is not told. */
  since?: number;
}

/** Adding up a tree of many thousand runs is too slow to do for each frame. */
const TREE_USAGE_KEPT_MS = 2000;

/** Folds the feeds of a run and its descendants into a view, reading each event once. */
export class Watch implements RunWatch {
  readonly steps = new Map<string, StepState>();
  /** By step, and then by the child's id. */
  readonly children = new Map<string, Map<string, Watch>>();
  /** The children that the run is waiting for, by the name of their unit. */
  readonly #awaited = new Map<string, Watch>();
  /** The open items of maps with a `queue`, by the name of their unit. There may be too many to keep those that ended. */
  readonly #queued = new Map<string, { step: string; watch: Watch }>();
  /** By the name of a unit whose attempt has not ended, and so is not yet in the run's own usage. */
  readonly #spending = new Map<string, Usage>();
  readonly #kernel: Kernel;
  readonly #id: string;
  readonly #options: WatchOptions;
  readonly #asks: Asks;
  #path: string[] = [];
  #item: string | undefined;
  #within: string[] | undefined;
  #seen = 0;
  #isPlan = true;
  #unserved: string | undefined;
  /** Set once an item has been queued. */
  #treeUsage: { at: number; usage: Usage } | undefined;
  #usage: Usage = {};
  /** The view of a child that has stopped. It is read again only when its parent begins to wait for it anew. */
  #settled: RunView | undefined;

  constructor(kernel: Kernel, id: string, options: WatchOptions = {}, asks = new Asks(id)) {
    this.#kernel = kernel;
    this.#id = id;
    this.#options = options;
    this.#asks = asks;
  }

  async refresh(): Promise<{ run: RunView; happenings: Happening[] }> {
    const happenings: Happening[] = [];
    const run = await this.#view(happenings);
    return { run, happenings: happenings.sort((a, b) => (a.at < b.at ? -1 : Number(a.at > b.at))) };
  }

  async #view(happenings: Happening[]): Promise<RunView> {
    const kernel = this.#kernel;
    // The row comes first, so that the feed is at least as new as the status.
    const run = await kernel.get(this.#id);
    this.#isPlan = runsPlan(run);
    await this.#read(happenings);
    const items = new Map<string, RunView[]>();
    for (const { step, watch } of isStopped(run.status) ? [] : this.#queued.values()) {
      items
        .set(step, items.get(step) ?? [])
        .get(step)
        ?.push(await watch.#view(happenings));
    }
    const children = new Map<string, RunView[]>();
    this.#usage = run.usage;
    for (const [step, watches] of this.children) {
      const views: RunView[] = [];
      for (const child of watches.values()) {
        views.push(child.#settled ?? (await child.#view(happenings)));
        this.#usage = addUsage(this.#usage, child.#usage);
      }
      children.set(step, views);
    }
    if (this.#treeUsage) this.#usage = await this.#usageOfTree(this.#treeUsage, run.status);
    for (const spent of this.#spending.values()) this.#usage = addUsage(this.#usage, spent);
    const { summary, failure } = await summarize(kernel, run, this.#usage, this.#options.outputs ?? false);
    const steps: StepView[] = [];
    for (const state of this.steps.values()) {
      const own = {
        ...state.view(summary.status),
        output: await this.#outputOf(state),
        children: children.get(state.id),
      };
      const step = this.#asks.show(withQueuedItems(own, items.get(state.id) ?? []));
      steps.push(step.status === "running" && onlyWaits(step.children) ? { ...step, status: "waiting" } : step);
    }
    const below = [...items.values(), ...children.values()].flat().find(({ unserved }) => unserved)?.unserved;
    const isTended = run.queue !== null ? !isStopped(run.status) : kernel.isHeld(run);
    const unserved = (await unservedQueue(kernel, run)) ?? (isTended ? below : undefined);
    if (unserved && !this.#unserved && run.parent === null)
      happenings.push({ type: "waiting", queue: unserved, at: timeView(Date.now()), path: [] });
    this.#unserved = unserved;
    // A run that has parked while workers do its items is at work.
    const isOpen = summary.status === "running" || (summary.status === "waiting" && items.size > 0);
    const view = {
      ...summary,
      status: isOpen ? (onlyWaits(steps) ? "waiting" : "running") : summary.status,
      unserved,
      item: this.#item,
      steps,
    };
    const whole = { ...view, next: run.parent === null ? nextCommand(view, kernel.isHeld(run), failure) : null };
    this.#settled = isStopped(run.status) ? whole : undefined;
    return whole;
  }

  async #usageOfTree(kept: { at: number; usage: Usage }, status: Run["status"]): Promise<Usage> {
    if (!isStopped(status) && Date.now() - kept.at < TREE_USAGE_KEPT_MS) return kept.usage;
    return Object.assign(kept, { usage: await this.#kernel.usage(this.#id), at: Date.now() }).usage;
  }

  async #outputOf({ outputSeq }: StepState): Promise<Json> {
    if (!this.#options.outputs || outputSeq === undefined) return null;
    return (await this.#kernel.value(this.#id, outputSeq)) as Json;
  }

  async #read(happenings: Happening[]): Promise<void> {
    if (this.#seen === 0 && this.#isPlan) {
      const { steps, path, item } = (await this.#kernel.value(this.#id, 1)) as FlowInput;
      for (const id of steps) this.steps.set(id, new StepState(id));
      this.#path = path;
      if (item) this.steps.get(item.name.step)?.begin();
    }
    for await (const page of this.#kernel.events(this.#id, { after: this.#seen })) {
      for (const event of page) {
        this.#seen = event.seq;
        // Times are too coarse to put a child's last news before the end of the step that ran it.
        const isNew = event.at >= (this.#options.since ?? 0);
        const unit = event.type.startsWith("step.") ? (event.name as string) : "";
        const child = this.#awaited.get(unit) ?? (isNew ? this.#queued.get(unit)?.watch : undefined);
        this.#awaited.delete(unit);
        this.#queued.delete(unit);
        if (event.type !== "step.started" && event.type !== "step.waiting") this.#spending.delete(unit);
        if (child) await child.#read(happenings);
        const [step, news] = this.#apply(event) ?? [];
        if (!news || !isNew) continue;
        happenings.push({
          ...news,
          at: timeView(event.at),
          path: [...this.#path, step as string],
          within: this.#within,
        });
      }
    }
  }

  #apply(event: RunEvent): [string, News | undefined] | undefined {
    if (event.type === "run.resumed") for (const state of this.steps.values()) state.resume();
    if (event.type === "run.canceled")
      for (const watches of this.children.values()) for (const child of watches.values()) child.#settled = undefined;
    if (!this.#isPlan) {
      if (event.type === "step.waiting" && event.data.child)
        this.#follow(event.name, event.name, event.data.child, undefined);
      if (!event.type.startsWith("step.")) return undefined;
      return [event.name as string, applyCodeEvent(this.steps, event as StepEvent)];
    }
    const ask = this.#asks.apply(event);
    if (ask) return [ask.note.step, event.type === "note" ? this.#asks.newsOf(ask) : undefined];
    if (event.type === "note") {
      const note = event.data as Note;
      if (note.type === "spent") this.#spending.set(note.unit, note.usage);
      return [note.step, this.steps.get(note.step)?.applyNote(note, event)];
    }
    const name = event.type.startsWith("step.") ? parseName(event.name ?? "") : undefined;
    if (!name) return undefined;
    if (event.type === "step.waiting" && event.data.child && event.data.queue) {
      const { child, queue } = event.data;
      const watch = new Watch(this.#kernel, child, this.#options, this.#asks.below(child, event.name, queue));
      watch.#within = this.#within;
      this.#queued.set(event.name, { step: name.step, watch });
      this.#treeUsage ??= { at: 0, usage: {} };
    } else if (event.type === "step.waiting" && event.data.child) {
      this.#awaited.set(event.name, this.#follow(name.step, event.name, event.data.child, event.data.label));
    }
    return [name.step, this.steps.get(name.step)?.applyEvent(event as StepEvent, name)];
  }

  #follow(step: string, unit: string, id: string, item: string | undefined): Watch {
    const watches = this.children.get(step) ?? new Map<string, Watch>();
    const child = watches.get(id) ?? new Watch(this.#kernel, id, this.#options, this.#asks.below(id, unit));
    child.#settled = undefined;
    child.#item = item;
    child.#within = withinItem(this.#within, item);
    this.children.set(step, watches.set(id, child));
    return child;
  }
}

function onlyWaits(parts: { status: string }[] = []): boolean {
  return parts.some(({ status }) => status === "waiting") && !parts.some(({ status }) => status === "running");
}
