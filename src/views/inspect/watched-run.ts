import type { Json } from "../../base/json.ts";
import { parseName } from "../../flow/names.ts";
import { type Failure, isStopped, type KernelReader, type Run, type Usage } from "../../kernel/index.ts";
import { timeView, withinItem } from "../format.ts";
import type { Listener } from "../model/listener.ts";
import { type ReaderOptions, RunReader } from "../model/reader.ts";
import type { RunModel } from "../model/reducer.ts";
import type { ChildState } from "../model/state.ts";
import type { Happening, RunStatus, RunView } from "../types.ts";
import type { Below } from "./steps.ts";

export interface WatchOptions extends Pick<ReaderOptions, "keep"> {
  /** Load the outputs of the run, its steps and its descendants. */
  outputs?: boolean;
  /** Report progress events from this time on. By default none are reported. */
  since?: number;
  /** Leave out the children whose steps have completed. Their usage still counts. */
  withoutEndedChildren?: boolean;
}

/** A run as it was last seen. `usage` is that of its whole tree. */
export interface Seen {
  run: Run;
  /** The status according to the run's row alone. */
  row: RunStatus;
  view: RunView;
  below: Map<string, Below>;
  failure: Failure | undefined;
  usage: Usage;
}

/** The position of a run in the watched tree. */
interface Place extends Pick<ReaderOptions, "asks" | "outline"> {
  depth: number;
  within?: string[];
  child?: ChildState;
}

/** Limits the depth, because a workflow in code may start itself as a child without end. */
const DEEPEST_SHOWN = 32;

export function watchRoot(records: KernelReader, id: string, options: WatchOptions): WatchedRun {
  return new WatchedRun(records, id, options, { depth: 0 });
}

/** One run of a watched tree: its model, and those of its children that are followed. */
export class WatchedRun {
  readonly id: string;
  seen: Seen | undefined;
  /** The cached usage of the children that are not followed. */
  branches: { at: number; usage: Map<string, Usage> } | undefined;
  readonly #records: KernelReader;
  readonly #options: WatchOptions;
  readonly #place: Place;
  readonly #children = new Map<string, WatchedRun>();
  /** The cached outlines of its children, by step. */
  readonly #outlines = new Map<string, ReaderOptions["outline"]>();
  /** The outputs that were read along with their events, by sequence number. */
  readonly #values = new Map<number, string>();
  /**
   * Progress that has been read but not yet reported. A `child` entry is a placeholder for that child's final events.
   */
  #untold: (Happening | { child: string })[] = [];
  #reader: RunReader | undefined;
  #wasAwaited = false;

  constructor(records: KernelReader, id: string, options: WatchOptions, place: Place) {
    this.#records = records;
    this.id = id;
    this.#options = options;
    this.#place = place;
  }

  /** The run's model, which exists once the run has been read. */
  get model(): RunModel {
    return this.#reader?.model as RunModel;
  }

  /** The step of its parent that started it. */
  get step(): string {
    return this.#place.child?.step ?? "";
  }

  get isQueuedItem(): boolean {
    return this.#place.child?.queue !== undefined;
  }

  /** The item, the round and the try of its parent's step that started it. */
  get startedBy(): Pick<RunView, "item" | "round" | "try"> {
    const { child } = this.#place;
    if (!child || this.isQueuedItem) return {};
    const unit = child.unit === child.step ? undefined : parseName(child.unit);
    return { item: child.item, round: unit?.round, try: unit?.try };
  }

  /** Whether the run needs no more reads. A stopped child continues only when its parent waits for it again. */
  get isSettled(): boolean {
    return this.seen !== undefined && isStopped(this.seen.run.status);
  }

  /** Returns the children of one step that have been read. */
  childrenOf(step: string): WatchedRun[] {
    return [...this.#children.values()].filter((child) => child.step === step && !child.isQueuedItem);
  }

  /** Reads new events, and appends any progress to `happenings`. */
  async read(run: Run, happenings: Happening[]): Promise<RunModel> {
    const { keep, outputs, since } = this.#options;
    const listener = since === undefined ? undefined : this.#listener(since);
    // Skip the summary if it may be newer than `since`, because the events that it covers would not be reported.
    const fromStart = since !== undefined && since <= run.updatedAt;
    this.#reader ??= await RunReader.open(this.#records, run, { ...this.#place, keep, listener, fromStart });
    // In code nearly every value is a step's output, so one query for a page saves one for each step.
    for await (const page of this.#reader.pages({ values: outputs && !this.model.state.isPlan }))
      for (const { type, seq, value } of page) if (type === "step.completed" && value) this.#values.set(seq, value);
    for (const next of this.#untold.splice(0)) {
      if (!("child" in next)) happenings.push(next);
      else if (this.#place.depth < DEEPEST_SHOWN)
        await this.#child(next.child).read(await this.#records.get(next.child), happenings);
    }
    return this.model;
  }

  /** Divides the children into those to follow, and those for which only the usage is needed. */
  children(): { followed: WatchedRun[]; others: [string, ChildState][] } {
    const { children, open } = this.model.state;
    const followed: WatchedRun[] = [];
    const others: [string, ChildState][] = [];
    for (const [id, child] of children) {
      const isAwaited = open.get(child.unit)?.child === id;
      const isWanted = isAwaited || (child.queue === undefined && !this.#options.withoutEndedChildren);
      if (isWanted && this.#place.depth < DEEPEST_SHOWN) {
        const watched = this.#child(id);
        // Each attempt at a child replaces its `ChildState`, which reveals one that began and ended between refreshes.
        if (isAwaited || watched.#wasAwaited || watched.#place.child !== child) watched.seen = undefined;
        watched.#wasAwaited = isAwaited;
        watched.#place.child = child;
        followed.push(watched);
      } else {
        // Keep the child's last known usage until the tree is next added up.
        const usage = this.#children.get(id)?.seen?.usage;
        if (this.#children.delete(id) && usage) this.branches?.usage.set(id, usage);
        others.push([id, child]);
      }
    }
    return { followed, others };
  }

  async outputOf(step: string): Promise<Json> {
    const seq = this.model.state.steps.get(step)?.outputSeq;
    if (seq === undefined) return null;
    return this.#records.decode(this.#values.get(seq) ?? (await this.#records.valueText(this.id, seq))) as Json;
  }

  #child(id: string): WatchedRun {
    const known = this.#children.get(id);
    if (known) return known;
    const { state, asks } = this.model;
    const child = state.children.get(id) as ChildState;
    const { depth, within } = this.#place;
    const outline = this.#outlines.get(child.step) ?? {};
    this.#outlines.set(child.step, outline);
    const place: Place = {
      ...{ child, outline, depth: depth + 1, asks: asks.below(id, child.unit, child.queue) },
      within: child.queue === undefined ? withinItem(within, child.item) : within,
    };
    return this.#children.set(id, new WatchedRun(this.#records, id, this.#options, place)).get(id) as WatchedRun;
  }

  #listener(since: number): Listener {
    return {
      news: (step, news, at) => {
        const position = { path: [...this.model.state.path, step], within: this.#place.within };
        if (at >= since) this.#untold.push({ ...news, at: timeView(at), ...position });
      },
      // Timestamps are too coarse to sort a child's last events before the end of the step that ran it.
      ended: ({ child, end = 0 }) => {
        if (child !== undefined && end >= since && this.model.state.isPlan) this.#untold.push({ child });
      },
    };
  }
}
