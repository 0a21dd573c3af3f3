import type { Json } from "../../base/json.ts";
import { parseName } from "../../flow/names.ts";
import { type Failure, isStopped, type KernelReader, type Run, type Usage } from "../../kernel/index.ts";
import { timeView, withinItem } from "../format.ts";
import type { Listener } from "../model/listener.ts";
import { type ReaderOptions, RunReader } from "../model/reader.ts";
import type { RunModel } from "../model/reducer.ts";
import type { ChildState } from "../model/state.ts";
import type { ProgressEntry, RunStatus, RunView } from "../types.ts";
import type { StepChildren } from "./steps.ts";

export interface WatchOptions extends Pick<ReaderOptions, "keep"> {
  /** Load the outputs of the run, its steps and its descendants. */
  outputs?: boolean;
  /** Report progress events from this time on. By default none are reported. */
  since?: number;
  /** Leave out the children whose steps have completed. Their usage still counts. */
  withoutEndedChildren?: boolean;
}

/** A run as it was last seen. `usage` is that of its whole tree. */
export interface RunSnapshot {
  run: Run;
  /** The status according to the run's row alone. */
  row: RunStatus;
  view: RunView;
  below: Map<string, StepChildren>;
  failure: Failure | undefined;
  usage: Usage;
}

/** The position of a run in the watched tree. */
interface TreePosition extends Pick<ReaderOptions, "asks" | "outline"> {
  depth: number;
  within?: string[];
  child?: ChildState;
}

/** Limits the depth, because a workflow in code may start itself as a child without end. */
const MAX_DEPTH = 32;

export function watchRoot(kernel: KernelReader, id: string, options: WatchOptions): WatchedRun {
  return new WatchedRun(kernel, id, options, { depth: 0 });
}

/** One run of a watched tree: its model, and those of its children that are followed. */
export class WatchedRun {
  readonly id: string;
  snapshot: RunSnapshot | undefined;
  /** The cached usage of the children that are not followed. */
  branches: { at: number; usage: Map<string, Usage> } | undefined;
  readonly #kernel: KernelReader;
  readonly #options: WatchOptions;
  readonly #position: TreePosition;
  readonly #children = new Map<string, WatchedRun>();
  /** The cached outlines of its children, by step. */
  readonly #outlines = new Map<string, ReaderOptions["outline"]>();
  /** The outputs that were read along with their events, by sequence number. */
  readonly #values = new Map<number, string>();
  /**
   * Progress that has been read but not yet reported. A `child` entry is a placeholder for that child's final events.
   */
  #unreported: (ProgressEntry | { child: string })[] = [];
  #reader: RunReader | undefined;
  #wasAwaited = false;

  constructor(kernel: KernelReader, id: string, options: WatchOptions, position: TreePosition) {
    this.#kernel = kernel;
    this.id = id;
    this.#options = options;
    this.#position = position;
  }

  /** The run's model, which exists once the run has been read. */
  get model(): RunModel {
    return this.#reader?.model as RunModel;
  }

  /** The step of its parent that started it. */
  get step(): string {
    return this.#position.child?.step ?? "";
  }

  get isQueuedItem(): boolean {
    return this.#position.child?.queue !== undefined;
  }

  /** The item, the round and the try of its parent's step that started it. */
  get startedBy(): Pick<RunView, "item" | "round" | "try"> {
    const { child } = this.#position;
    if (!child || this.isQueuedItem) return {};
    const unit = child.unit === child.step ? undefined : parseName(child.unit);
    return { item: child.item, round: unit?.round, try: unit?.try };
  }

  /** Whether the run needs no more reads. A stopped child continues only when its parent waits for it again. */
  get isSettled(): boolean {
    return this.snapshot !== undefined && isStopped(this.snapshot.run.status);
  }

  /** Returns the children of one step that have been read. */
  childrenOf(step: string): WatchedRun[] {
    return [...this.#children.values()].filter((child) => child.step === step && !child.isQueuedItem);
  }

  /** Reads new events, and appends any progress to `progress`. */
  async read(run: Run, progress: ProgressEntry[]): Promise<RunModel> {
    const { keep, outputs, since } = this.#options;
    const listener = since === undefined ? undefined : this.#listener(since);
    // Skip the summary if it may be newer than `since`, because the events that it covers would not be reported.
    const fromStart = since !== undefined && since <= run.updatedAt;
    this.#reader ??= await RunReader.open(this.#kernel, run, { ...this.#position, keep, listener, fromStart });
    // In code nearly every value is a step's output, so one query for a page saves one for each step.
    for await (const page of this.#reader.pages({ values: outputs && !this.model.state.isPlan }))
      for (const { type, seq, value } of page) if (type === "step.completed" && value) this.#values.set(seq, value);
    for (const next of this.#unreported.splice(0)) {
      if (!("child" in next)) progress.push(next);
      else if (this.#position.depth < MAX_DEPTH)
        await this.#child(next.child).read(await this.#kernel.get(next.child), progress);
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
      if (isWanted && this.#position.depth < MAX_DEPTH) {
        const watched = this.#child(id);
        // Each attempt at a child replaces its `ChildState`, which reveals one that began and ended between refreshes.
        if (isAwaited || watched.#wasAwaited || watched.#position.child !== child) watched.snapshot = undefined;
        watched.#wasAwaited = isAwaited;
        watched.#position.child = child;
        followed.push(watched);
      } else {
        // Keep the child's last known usage until the tree is next added up.
        const usage = this.#children.get(id)?.snapshot?.usage;
        if (this.#children.delete(id) && usage) this.branches?.usage.set(id, usage);
        others.push([id, child]);
      }
    }
    return { followed, others };
  }

  async outputOf(step: string): Promise<Json> {
    const seq = this.model.state.steps.get(step)?.outputSeq;
    if (seq === undefined) return null;
    return this.#kernel.decode(this.#values.get(seq) ?? (await this.#kernel.valueText(this.id, seq))) as Json;
  }

  #child(id: string): WatchedRun {
    const known = this.#children.get(id);
    if (known) return known;
    const { state, asks } = this.model;
    const child = state.children.get(id) as ChildState;
    const { depth, within } = this.#position;
    const outline = this.#outlines.get(child.step) ?? {};
    this.#outlines.set(child.step, outline);
    const position: TreePosition = {
      ...{ child, outline, depth: depth + 1, asks: asks.below(id, child.unit, child.queue) },
      within: child.queue === undefined ? withinItem(within, child.item) : within,
    };
    return this.#children.set(id, new WatchedRun(this.#kernel, id, this.#options, position)).get(id) as WatchedRun;
  }

  #listener(since: number): Listener {
    return {
      progress: (step, progress, at) => {
        const position = { path: [...this.model.state.path, step], within: this.#position.within };
        if (at >= since) this.#unreported.push({ ...progress, at: timeView(at), ...position });
      },
      // Timestamps are too coarse to sort a child's last events before the end of the step that ran it.
      ended: ({ child, end = 0 }) => {
        if (child !== undefined && end >= since && this.model.state.isPlan) this.#unreported.push({ child });
      },
    };
  }
}
