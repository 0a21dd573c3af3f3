import type { Json } from "../../base/json.ts";
import type { FlowInput } from "../../flow/input.ts";
import { parseName } from "../../flow/names.ts";
import type { Note } from "../../flow/notes.ts";
import { addUsage, isStopped, type Kernel, type RunEvent, type Usage } from "../../kernel/index.ts";
import type { Happening, RunView, RunWatch, StepView } from "../views.ts";
import { nextCommand } from "./next.ts";
import { type News, type StepEvent, StepState } from "./step-state.ts";
import { summarize, timeView, withinItem } from "./summary.ts";

interface WatchOptions {
  /** Load the outputs of the run, its steps and its descendants. */
  outputs?: boolean;
  /** What happened before this time shapes the view, and is not told. */
  since?: number;
}

/** Folds the feeds of a run and its descendants into a view, reading each event once. */
export class Watch implements RunWatch {
  readonly steps = new Map<string, StepState>();
  /** By step, and then by the child's id. */
  readonly children = new Map<string, Map<string, Watch>>();
  /** The children that the run is waiting for, by the name of their unit. */
  readonly #awaited = new Map<string, Watch>();
  readonly #kernel: Kernel;
  readonly #id: string;
  readonly #options: WatchOptions;
  #path: string[] = [];
  #item: string | undefined;
  #within: string[] | undefined;
  #seen = 0;
  #usage: Usage = {};
  /** The view of a child that has stopped. It is read again only when its parent begins to wait for it anew. */
  #settled: RunView | undefined;

  constructor(kernel: Kernel, id: string, options: WatchOptions = {}) {
    this.#kernel = kernel;
    this.#id = id;
    this.#options = options;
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
    await this.#read(happenings);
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
    const { summary, failure } = await summarize(kernel, run, this.#usage, this.#options.outputs ?? false);
    const steps: StepView[] = [];
    for (const state of this.steps.values()) {
      const step = {
        ...state.view(summary.status),
        output: await this.#outputOf(state),
        children: children.get(state.id),
      };
      steps.push(step.status === "running" && onlyWaits(step.children) ? { ...step, status: "waiting" } : step);
    }
    const view = {
      ...summary,
      status: summary.status === "running" && onlyWaits(steps) ? "waiting" : summary.status,
      item: this.#item,
      steps,
    };
    const whole = { ...view, next: run.parent === null ? nextCommand(view, kernel.isHeld(run), failure) : null };
    this.#settled = isStopped(run.status) ? whole : undefined;
    return whole;
  }

  async #outputOf({ outputSeq }: StepState): Promise<Json> {
    if (!this.#options.outputs || outputSeq === undefined) return null;
    return (await this.#kernel.value(this.#id, outputSeq)) as Json;
  }

  async #read(happenings: Happening[]): Promise<void> {
    if (this.#seen === 0) {
      const { steps, path } = (await this.#kernel.value(this.#id, 1)) as FlowInput;
      for (const id of steps) this.steps.set(id, new StepState(id));
      this.#path = path;
    }
    for await (const page of this.#kernel.events(this.#id, { after: this.#seen })) {
      for (const event of page) {
        this.#seen = event.seq;
        // Times are too coarse to put a child's last news before the end of the step that ran it.
        const child = this.#awaited.get(event.name ?? "");
        this.#awaited.delete(event.name ?? "");
        if (child) await child.#read(happenings);
        const [step, news] = this.#apply(event) ?? [];
        if (!news || event.at < (this.#options.since ?? 0)) continue;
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
    if (event.type === "note") {
      const note = event.data as Note;
      return [note.step, this.steps.get(note.step)?.applyNote(note, event)];
    }
    const name = event.type.startsWith("step.") ? parseName(event.name ?? "") : undefined;
    if (!name) return undefined;
    if (event.type === "step.waiting" && event.data.child) {
      this.#awaited.set(event.name, this.#follow(name.step, event.data.child, event.data.label));
    }
    return [name.step, this.steps.get(name.step)?.applyEvent(event as StepEvent, name)];
  }

  #follow(step: string, id: string, item: string | undefined): Watch {
    const watches = this.children.get(step) ?? new Map<string, Watch>();
    const child = watches.get(id) ?? new Watch(this.#kernel, id, this.#options);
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
