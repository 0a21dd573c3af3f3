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
  /** Tell what happens from this time on. By default nothing is told. */
  since?: number;
  /** Leave out the children whose steps have completed. What they used still counts. */
  withoutEndedChildren?: boolean;
}

/** A run as it was last seen. `usage` is that of its whole tree. */
export interface Seen {
  run: Run;
  /** As far as its row tells. */
  row: RunStatus;
  view: RunView;
  below: Map<string, Below>;
  failure: Failure | undefined;
  usage: Usage;
}

/** Where a run stands in the tree. */
interface Place extends Pick<ReaderOptions, "asks" | "outline"> {
  depth: number;
  within?: string[];
  child?: ChildState;
}

/** A workflow in code may start itself as its child without end. */
const DEEPEST_SHOWN = 32;

export function watchRoot(records: KernelReader, id: string, options: WatchOptions): WatchedRun {
  return new WatchedRun(records, id, options, { depth: 0 });
}

/** One run of a watched tree: its model, and those of its children that are followed. */
export class WatchedRun {
  readonly id: string;
  seen: Seen | undefined;
  /** What the children that are not followed had used, when that was last added up. */
  branches: { at: number; usage: Map<string, Usage> } | undefined;
  readonly #records: KernelReader;
  readonly #options: WatchOptions;
  readonly #place: Place;
  readonly #children = new Map<string, WatchedRun>();
  /** Of its children, by step. */
  readonly #outlines = new Map<string, ReaderOptions["outline"]>();
  /** The outputs that were read along with their events, by the event's number. */
  readonly #values = new Map<number, string>();
  /** What has been read and not yet told. A child stands for its last news. */
  #untold: (Happening | { child: string })[] = [];
  #reader: RunReader | undefined;
  #wasAwaited = false;

  constructor(records: KernelReader, id: string, options: WatchOptions, place: Place) {
    this.#records = records;
    this.id = id;
    this.#options = options;
    this.#place = place;
  }

  /** It exists once the run has been read. */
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

  /** A child that has stopped goes on only once its parent waits for it again. */
  get isSettled(): boolean {
    return this.seen !== undefined && isStopped(this.seen.run.status);
  }

  /** The children of one step that have been read. */
  childrenOf(step: string): WatchedRun[] {
    return [...this.#children.values()].filter((child) => child.step === step && !child.isQueuedItem);
  }

  /** Reads what is new, and adds to `happenings`. */
  async read(run: Run, happenings: Happening[]): Promise<RunModel> {
    const { keep, outputs, since } = this.#options;
    const listener = since === undefined ? undefined : this.#listener(since);
    // A summary may be newer than the time from which happenings are wanted.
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

  /** Divides its children into those to look at, and those of which only the usage counts. */
  children(): { followed: WatchedRun[]; others: [string, ChildState][] } {
    const { children, open } = this.model.state;
    const followed: WatchedRun[] = [];
    const others: [string, ChildState][] = [];
    for (const [id, child] of children) {
      const isAwaited = open.get(child.unit)?.child === id;
      const isWanted = isAwaited || (child.queue === undefined && !this.#options.withoutEndedChildren);
      if (isWanted && this.#place.depth < DEEPEST_SHOWN) {
        const watched = this.#child(id);
        // Each attempt at a child makes a new record of it, also one that began and ended between two looks.
        if (isAwaited || watched.#wasAwaited || watched.#place.child !== child) watched.seen = undefined;
        watched.#wasAwaited = isAwaited;
        watched.#place.child = child;
        followed.push(watched);
      } else {
        // Until the next sum, it counts as it was last seen.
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
      // Times are too coarse to put a child's last news before the end of the step that ran it.
      ended: ({ child, end = 0 }) => {
        if (child !== undefined && end >= since && this.model.state.isPlan) this.#untold.push({ child });
      },
    };
  }
}
