import { Alarm } from "../base/alarm.ts";
import type { Clock } from "../base/clock.ts";
import type { KernelContext } from "./runtime/context.ts";
import { waitForRelease } from "./runtime/released.ts";
import type { RunEvent, StopBody } from "./state/events.ts";
import { type Facet, facets, listRuns, type RunFilter } from "./state/listing.ts";
import { storedName } from "./state/names.ts";
import { singleRunQueue, workersOf } from "./state/queues.ts";
import {
  findParts,
  getRun,
  readBlob,
  readEvents,
  readOutcome,
  readParts,
  readValue,
  runsByPrefix,
  valueBytes,
} from "./state/reads.ts";
import { isHeld, isStopped, type Run, type Usage } from "./state/run.ts";
import { listSchedules, type Schedule } from "./state/schedules.ts";
import { awaiting } from "./state/signals.ts";
import { listPauses, type Pause } from "./state/slots.ts";
import { endsStep, readChunks, type StoredChunk } from "./state/streams.ts";
import { readSummary } from "./state/summaries.ts";
import { type ChildUsage, getTrees, treesAmong, treeUsage, usageByChild } from "./state/trees.ts";

const PARTS_PER_READ = 32;

const EVENTS_PER_PAGE = 2000;
const CHUNKS_PER_PAGE = 256;

interface RunUpdate {
  run: Run;
  events: RunEvent[];
}

/** Reads the runs in one database, and never changes them. */
export class KernelReader {
  readonly clock: Clock;
  protected readonly context: KernelContext;

  constructor(context: KernelContext) {
    this.context = context;
    this.clock = context.clock;
  }

  /** Rejects if the database cannot be reached or migrated, as every other call would. */
  async ready(): Promise<void> {
    await this.find("", 0);
  }

  /** The name under which this process claims runs. */
  get owner(): string {
    return this.context.claimant.owner;
  }

  isHeld(run: Run): boolean {
    return isHeld(run, this.context.claimant, this.context.clock.now());
  }

  get(id: string): Promise<Run> {
    return this.context.store.read(getRun(id));
  }

  /** Returns the top-level run of the tree that this run is in. */
  async root(id: string): Promise<Run> {
    const run = await this.get(id);
    return run.parent === null ? run : this.root(run.parent);
  }

  find(prefix: string, limit: number): Promise<Run[]> {
    return this.context.store.read(runsByPrefix(prefix, limit));
  }

  /** Lists top-level runs, newest first. Like `find` and `tree`, it includes damaged runs, which `damageOf` detects. */
  list(filter: RunFilter): Promise<Run[]> {
    return this.context.store.read(listRuns(filter));
  }

  facets(): Promise<Facet[]> {
    return this.context.store.read(facets());
  }

  /** Returns the ids of the runs that wait for a signal whose name starts with `prefix`. */
  awaiting(prefix: string, limit: number): Promise<string[]> {
    return this.context.store.read(awaiting(prefix, limit));
  }

  /** Returns a run and all of its descendants. */
  tree(id: string): Promise<Run[]> {
    return this.context.store.read(getTrees([id]));
  }

  /** Returns the tree of each of these top-level runs, root first. Unknown ids are skipped. */
  async trees(ids: string[]): Promise<Run[][]> {
    const runs = await this.context.store.read(getTrees(ids));
    return runs.filter(({ parent }) => parent === null).map(treesAmong(runs));
  }

  /** Returns the total usage of a run and its descendants. */
  usage(id: string): Promise<Usage> {
    return this.context.store.read(treeUsage(id));
  }

  /** Returns the usage of each child of a run, including that of the child's descendants. */
  usageByChild(id: string): Promise<ChildUsage[]> {
    return this.context.store.read(usageByChild(id, undefined));
  }

  /** Returns the text that `putSummary` last stored for the run. */
  summary(id: string): Promise<string | undefined> {
    return this.context.store.read(readSummary(id));
  }

  outcome(run: Run, { values }: { values: boolean }): Promise<StopBody | undefined> {
    return this.context.store.read(readOutcome(run, values));
  }

  /** Returns the id of the run that superseded this one, if any. */
  async successor({ id, outcome, seq }: Run): Promise<string | undefined> {
    if (outcome === null || outcome === seq) return undefined;
    for await (const page of this.events(id, { after: outcome }))
      for (const event of page) if (event.type === "run.superseded") return event.name;
    return undefined;
  }

  /** Yields the events that are stored now, a page at a time. */
  async *events(id: string, { after = 0, values = false } = {}): AsyncGenerator<RunEvent[]> {
    for (
      let page: RunEvent[] | undefined, seen = after;
      page === undefined || page.length === EVENTS_PER_PAGE;
      seen += EVENTS_PER_PAGE
    ) {
      page = await this.context.store.read(readEvents(id, { after: seen, limit: EVENTS_PER_PAGE, values }));
      yield page;
    }
  }

  /**
   * Yields a step's chunks, starting at `offset`. With `follow`, it waits for more until the step has a result or the
   * run stops.
   */
  async *stream(
    id: string,
    name: string,
    { offset, follow, signal }: { offset: number; follow: boolean; signal?: AbortSignal },
  ): AsyncGenerator<StoredChunk[]> {
    const { store } = this.context;
    const step = storedName("A stream", name);
    let [next, seen] = [offset, 0];
    await this.get(id);
    for await (const { run } of this.follow(id, signal)) {
      // This is decided before the chunks are read, so that a chunk written just before the end is not missed.
      const isLast =
        !follow || isStopped(run.status) || (run.seq > seen && (await store.read(endsStep(id, step, seen, run.seq))));
      seen = run.seq;
      for (let count = CHUNKS_PER_PAGE; count === CHUNKS_PER_PAGE; next += count) {
        signal?.throwIfAborted();
        const page = await store.read(readChunks(id, step, next, CHUNKS_PER_PAGE));
        count = page.length;
        yield page;
      }
      if (isLast) return;
    }
  }

  /** Returns the value that one event carries. The first event carries the run's input. */
  async value(id: string, seq: number): Promise<unknown> {
    return this.decode(await this.valueText(id, seq));
  }

  /** Returns an event's value in its serialized form. */
  valueText(id: string, seq: number): Promise<string | undefined> {
    return this.context.store.read(readValue(id, seq));
  }

  /** Yields an event's serialized value in pieces of a few megabytes, so that a long one is never in memory whole. */
  async *valuePieces(id: string, seq: number): AsyncGenerator<string> {
    const { store } = this.context;
    const found = await store.read(findParts(id, seq));
    if (!found) return yield* [await this.valueText(id, seq)].filter((text) => text !== undefined);
    for (let start = 0; start < found.hashes.length; start += PARTS_PER_READ)
      yield store.read(readParts(found.row, found.hashes.slice(start, start + PARTS_PER_READ)));
  }

  /** Returns the size of an event's serialized value without loading it. */
  valueBytes(id: string, seq: number): Promise<number> {
    return this.context.store.read(valueBytes(id, seq));
  }

  decode(text: string | undefined): unknown {
    return this.context.values.decode(text);
  }

  blob(hash: string): Promise<string | undefined> {
    return this.context.store.read(readBlob(hash));
  }

  schedules(): Promise<Schedule[]> {
    return this.context.store.read(listSchedules());
  }

  /** Returns the slots that are paused now, each with its reason. */
  pauses(): Promise<Pause[]> {
    return this.context.store.read(listPauses(this.clock.now()));
  }

  /** Whether any worker serves this queue. */
  async isServed(queue: string): Promise<boolean> {
    const { store, clock, claimant } = this.context;
    const workers = await store.read(workersOf(queue, clock.now()));
    return workers.some((owner) => claimant.isOwnerAlive({ id: "", queue, owner }) !== false);
  }

  /** Whether a process is waiting to execute this one run, as `pawl.run` does while the run sleeps. */
  hasSingleRunWorker(id: string): Promise<boolean> {
    return this.isServed(singleRunQueue(id));
  }

  /**
   * Yields a run now and after each change, with any new events that this process wrote. Changes that arrive while the
   * caller is busy are merged into one update. The run must exist.
   */
  follow(id: string, signal?: AbortSignal): AsyncGenerator<RunUpdate, never> {
    return this.#follow(id, signal, { onlyStops: false });
  }

  async *#follow(
    id: string,
    signal: AbortSignal | undefined,
    { onlyStops }: { onlyStops: boolean },
  ): AsyncGenerator<RunUpdate, never> {
    const alarm = new Alarm();
    let latest: RunUpdate | undefined;
    let ended: { error: unknown } | undefined;
    const end = (error: unknown): void => {
      ended = { error };
      alarm.ring();
    };
    const abort = (): void => end(signal?.reason);
    const changed = (run: Run, events: RunEvent[]): void => {
      latest = { run, events };
      alarm.ring();
    };
    signal?.throwIfAborted();
    const { watcher } = this.context.store;
    const checkNow = !(onlyStops && watcher.awaitsStop(id));
    const unwatch = watcher.watchRun(id, { changed, closed: end, onlyStops }, { checkNow });
    signal?.addEventListener("abort", abort);
    try {
      for (;;) {
        await alarm.wait();
        const update = latest;
        latest = undefined;
        if (update) yield update;
        if (ended) throw ended.error;
      }
    } finally {
      signal?.removeEventListener("abort", abort);
      unwatch();
    }
  }

  /** Resolves once the owner of a canceled run has stopped its steps, or `keepsWaiting` returns false. */
  released(id: string, keepsWaiting?: () => boolean): Promise<void> {
    return waitForRelease(this.context.store, id, this.context.claimant, keepsWaiting);
  }

  /** Waits until a run stops, and returns its outcome. The run must exist. */
  async stopped(id: string, signal?: AbortSignal): Promise<StopBody> {
    for await (const { run, events } of this.#follow(id, signal, { onlyStops: true })) {
      const cached = events.find(({ seq }) => seq === run.outcome);
      return (cached ?? (await this.outcome(run, { values: true }))) as StopBody;
    }
    throw new Error("The watch on a run ended before the run stopped");
  }
}
