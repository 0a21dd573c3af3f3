import type { Json } from "../../base/json.ts";
import type { FlowInput } from "../../flow/input.ts";
import { unitOf } from "../../flow/names.ts";
import type { Note } from "../../flow/notes.ts";
import type { Kernel, RunEvent, Usage } from "../../kernel/index.ts";
import type { Happening, RunView } from "../types.ts";
import { Asks } from "./asks.ts";
import { CodeSteps } from "./code-steps.ts";
import { type News, type Step, type StepEvent, StepState } from "./step-state.ts";
import { timeView, withinItem } from "./summary.ts";

export interface WatchOptions {
  /** Load the outputs of the run, its steps and its descendants. */
  outputs?: boolean;
  /** What happened before this time shapes the view, and is not told. */
  since?: number;
  /** Of a long run in code, leave out the steps that completed long ago, unless they have children or are named here. */
  abridged?: { keep: string[] };
}

/** What the input of a plan's run says of it. It is the same for all the children of one step, and is read once. */
interface Outline {
  read?: Promise<{ steps: string[]; path: string[]; itemOf?: string }>;
}

/** A workflow in code may start itself as its child without end. */
const DEEPEST_SHOWN = 32;

/** One run's feed, as far as it has been read. */
export class Fold {
  readonly id: string;
  readonly asks: Asks;
  readonly steps = new Map<string, Step>();
  /** By step, and then by the child's id. */
  readonly children = new Map<string, Map<string, Fold>>();
  /** The open items of maps with a `queue`, by the name of their unit. There may be too many to keep those that ended. */
  readonly queued = new Map<string, { step: string; fold: Fold }>();
  /** By the name of a unit whose attempt has not ended, and so is not yet in the run's own usage. */
  readonly spending = new Map<string, Usage>();
  item: string | undefined;
  isPlan = true;
  /** Once there are runs below it that are not followed: the usage of the whole tree, as it was last added up. */
  treeUsage: { at: number; usage: Usage } | undefined;
  /** How a child that has stopped was seen. It is read again only when its parent begins to wait for it anew. */
  settled: { view: RunView; usage: Usage } | undefined;
  readonly #kernel: Kernel;
  readonly #options: WatchOptions;
  readonly #outline: Outline;
  /** Of its children, by step. */
  readonly #outlines = new Map<string, Outline>();
  /** The children that the run is waiting for, by the name of their unit. */
  readonly #awaited = new Map<string, Fold>();
  /** By signal: the steps that began to wait for it, oldest first. */
  readonly #listening = new Map<string, string[]>();
  /** The units that an engine is working on. */
  readonly #onEngines = new Set<string>();
  #code: CodeSteps | undefined;
  #depth = 0;
  #path: string[] = [];
  #within: string[] | undefined;
  #seen = 0;

  constructor(kernel: Kernel, id: string, options: WatchOptions, asks = new Asks(id), outline: Outline = {}) {
    this.#kernel = kernel;
    this.id = id;
    this.#options = options;
    this.asks = asks;
    this.#outline = outline;
  }

  get stepsLeftOut(): number | undefined {
    return this.#code?.leftOut || undefined;
  }

  /** Reads what is new, and adds to `happenings`. */
  async read(happenings: Happening[]): Promise<void> {
    if (this.#seen === 0 && this.isPlan) await this.#begin();
    // In code nearly every value is a step's output, so one query for a page saves one for each step.
    const values = this.#options.outputs && !this.isPlan;
    for await (const page of this.#kernel.events(this.id, { after: this.#seen, values })) {
      for (const event of page) {
        this.#seen = event.seq;
        const isNew = event.at >= (this.#options.since ?? 0);
        // Times are too coarse to put a child's last news before the end of the step that ran it.
        const child = this.isPlan && event.type.startsWith("step.") ? this.#leave(event as StepEvent) : undefined;
        if (child && isNew) await child.read(happenings);
        const [step, news] = this.#apply(event) ?? [];
        if (!news || !isNew) continue;
        const path = [...this.#path, step as string];
        happenings.push({ ...news, at: timeView(event.at), path, within: this.#within });
      }
    }
  }

  async #begin(): Promise<void> {
    this.#outline.read ??= this.#kernel.value(this.id, 1).then((input) => {
      const { steps, path, item } = input as FlowInput;
      return { steps, path, itemOf: item?.name.step };
    });
    const { steps, path, itemOf } = await this.#outline.read.catch((error) => {
      this.#outline.read = undefined;
      throw error;
    });
    for (const id of steps) this.steps.set(id, new StepState(id));
    this.#path = path;
    this.#stateOf(itemOf)?.begin();
  }

  #stateOf(id = ""): StepState | undefined {
    const step = this.steps.get(id);
    return step instanceof StepState ? step : undefined;
  }

  /** Forgets what a unit was doing before this event, and gives the child that it was waiting for. */
  #leave({ type, name, data }: StepEvent): Fold | undefined {
    const child = this.#awaited.get(name) ?? this.queued.get(name)?.fold;
    this.#awaited.delete(name);
    this.queued.delete(name);
    if (type !== "step.started" && type !== "step.waiting") this.spending.delete(name);
    if (type === "step.started" && data.meta?.onEngine) this.#onEngines.add(name);
    else this.#onEngines.delete(name);
    return child;
  }

  #apply(event: RunEvent): [string, News | undefined] | undefined {
    if (event.type === "run.resumed") for (const id of this.steps.keys()) this.#stateOf(id)?.resume();
    if (event.type === "run.canceled")
      for (const folds of this.children.values()) for (const child of folds.values()) child.settled = undefined;
    // A canceled run's owner can record nothing more, not even that its calls were cut short.
    if (event.type === "run.canceled")
      for (const name of this.#onEngines) this.spending.set(name, { ...this.spending.get(name), cutShort: 1 });
    if (event.type === "signal") this.#deliver(event.name, event.at);
    if (event.type === "step.waiting" && event.data.signal !== undefined) this.#listen(event.data.signal, event);
    if (!this.isPlan) return event.type.startsWith("step.") ? this.#applyCode(event as StepEvent) : undefined;
    const ask = this.asks.apply(event);
    if (ask) return [ask.note.step, event.type === "note" ? this.asks.newsOf(ask) : undefined];
    if (event.type === "note") {
      const note = event.data as Note;
      if (note.type === "spent") this.spending.set(note.unit, note.usage);
      return [note.step, this.#stateOf(note.step)?.applyNote(note, event)];
    }
    const name = unitOf(event);
    if (!name) return undefined;
    if (event.type === "step.waiting" && event.data.child && event.data.queue) {
      const fold = this.#below(name.step, event.name, event.data.child, event.data.queue);
      fold.#within = this.#within;
      this.queued.set(event.name, { step: name.step, fold });
      this.treeUsage ??= { at: 0, usage: {} };
    } else if (event.type === "step.waiting" && event.data.child) {
      this.#awaited.set(event.name, this.#follow(name.step, event.name, event.data.child, event.data.label));
    }
    return [name.step, this.#stateOf(name.step)?.applyEvent(event as StepEvent, name)];
  }

  #listen(signal: string, event: StepEvent): void {
    const step = (this.isPlan && unitOf(event)?.step) || event.name;
    if (!this.#listening.get(signal)?.push(step)) this.#listening.set(signal, [step]);
  }

  #deliver(signal: string, at: number): void {
    const steps = this.#listening.get(signal) ?? [];
    while (steps.length > 0 && !this.#stateOf(steps.shift())?.receive(signal, at));
  }

  #applyCode(event: StepEvent): [string, News | undefined] {
    const { name, value } = event;
    const { abridged } = this.#options;
    this.#code ??= new CodeSteps(
      this.steps,
      (id) => !!abridged && !abridged.keep.includes(id) && !this.children.has(id),
    );
    const child = event.type === "step.waiting" && event.data.child;
    if (child && this.#depth < DEEPEST_SHOWN) this.#follow(name, name, child, undefined);
    else if (child) this.treeUsage ??= { at: 0, usage: {} };
    return [name, this.#code.apply(event, value === undefined ? undefined : (this.#kernel.decode(value) as Json))];
  }

  #below(step: string, unit: string, id: string, queue?: string): Fold {
    const outline = this.#outlines.get(step) ?? {};
    this.#outlines.set(step, outline);
    return new Fold(this.#kernel, id, this.#options, this.asks.below(id, unit, queue), outline);
  }

  #follow(step: string, unit: string, id: string, item: string | undefined): Fold {
    const folds = this.children.get(step) ?? new Map<string, Fold>();
    const child = folds.get(id) ?? this.#below(step, unit, id);
    child.settled = undefined;
    child.item = item;
    child.#depth = this.#depth + 1;
    child.#within = withinItem(this.#within, item);
    this.children.set(step, folds.set(id, child));
    return child;
  }
}
