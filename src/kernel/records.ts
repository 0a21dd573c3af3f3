import { Alarm } from "../base/alarm.ts";
import type { Clock } from "../base/clock.ts";
import type { KernelContext } from "./runtime/context.ts";
import { released } from "./runtime/released.ts";
import type { RunEvent, StopBody } from "./state/events.ts";
import { type Facet, facets, listRuns, type RunFilter } from "./state/listing.ts";
import { storedName } from "./state/names.ts";
import { queueOfAttendant, workersOf } from "./state/queues.ts";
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
import { type Branch, branchesOf, getTrees, treesAmong, treeUsage } from "./state/trees.ts";

const PARTS_A_READ = 32;

const PAGE = 2000;
const CHUNKS_A_PAGE = 256;

interface News {
  run: Run;
  events: RunEvent[];
}

/** Looks at the runs in one database, and never changes them. */
export class Records {
  readonly clock: Clock;
  protected readonly context: KernelContext;

  constructor(context: KernelContext) {
    this.context = context;
    this.clock = context.clock;
  }

  /** Rejects if the database cannot be reached or upgraded. Every other call would too. */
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

  /** The top of the run's tree. */
  async root(id: string): Promise<Run> {
    const run = await this.get(id);
    return run.parent === null ? run : this.root(run.parent);
  }

  find(prefix: string, limit: number): Promise<Run[]> {
    return this.context.store.read(runsByPrefix(prefix, limit));
  }

  /** Top-level runs, newest first. As with `find` and the trees, damaged ones are among them: see `damageOf`. */
  list(filter: RunFilter): Promise<Run[]> {
    return this.context.store.read(listRuns(filter));
  }

  facets(): Promise<Facet[]> {
    return this.context.store.read(facets());
  }

  /** The ids of runs that wait for a signal whose name starts so. */
  awaiting(prefix: string, limit: number): Promise<string[]> {
    return this.context.store.read(awaiting(prefix, limit));
  }

  /** A run and all of its descendants. */
  tree(id: string): Promise<Run[]> {
    return this.context.store.read(getTrees([id]));
  }

  /** The trees of those of these top-level runs that exist, each with its root first. */
  async trees(ids: string[]): Promise<Run[][]> {
    const runs = await this.context.store.read(getTrees(ids));
    return runs.filter(({ parent }) => parent === null).map(treesAmong(runs));
  }

  /** Of a run and its descendants. */
  usage(id: string): Promise<Usage> {
    return this.context.store.read(treeUsage(id));
  }

  /** Each of a run's children, with what it and its descendants have used. */
  branches(id: string): Promise<Branch[]> {
    return this.context.store.read(branchesOf(id, undefined));
  }

  /** The text that `putSummary` last stored for the run. */
  summary(id: string): Promise<string | undefined> {
    return this.context.store.read(readSummary(id));
  }

  outcome(run: Run, { values }: { values: boolean }): Promise<StopBody | undefined> {
    return this.context.store.read(readOutcome(run, values));
  }

  /** The id of the run that has taken this one's place, if one has. */
  async successor({ id, outcome, seq }: Run): Promise<string | undefined> {
    if (outcome === null || outcome === seq) return undefined;
    for await (const page of this.events(id, { after: outcome }))
      for (const event of page) if (event.type === "run.superseded") return event.name;
    return undefined;
  }

  /** The feed as it stands, a page at a time. */
  async *events(id: string, { after = 0, values = false } = {}): AsyncGenerator<RunEvent[]> {
    for (let page: RunEvent[] | undefined, seen = after; page === undefined || page.length === PAGE; seen += PAGE) {
      page = await this.context.store.read(readEvents(id, { after: seen, limit: PAGE, values }));
      yield page;
    }
  }

  /** The chunks of a step from an offset on. With `follow`, it waits for more until the step has a result or the run stops. */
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
      // This is decided before the chunks are read, so that none which came just before the end is missed.
      const isLast =
        !follow || isStopped(run.status) || (run.seq > seen && (await store.read(endsStep(id, step, seen, run.seq))));
      seen = run.seq;
      for (let count = CHUNKS_A_PAGE; count === CHUNKS_A_PAGE; next += count) {
        signal?.throwIfAborted();
        const page = await store.read(readChunks(id, step, next, CHUNKS_A_PAGE));
        count = page.length;
        yield page;
      }
      if (isLast) return;
    }
  }

  /** The value that one event carries. The first event's is the run's input. */
  async value(id: string, seq: number): Promise<unknown> {
    return this.decode(await this.valueText(id, seq));
  }

  /** The same, as the serializer wrote it. */
  valueText(id: string, seq: number): Promise<string | undefined> {
    return this.context.store.read(readValue(id, seq));
  }

  /** That text in pieces of a few megabytes at most, so that a long one need not be held whole. */
  async *valuePieces(id: string, seq: number): AsyncGenerator<string> {
    const { store } = this.context;
    const found = await store.read(findParts(id, seq));
    if (!found) return yield* [await this.valueText(id, seq)].filter((text) => text !== undefined);
    for (let start = 0; start < found.hashes.length; start += PARTS_A_READ)
      yield store.read(readParts(found.row, found.hashes.slice(start, start + PARTS_A_READ)));
  }

  /** The size of that text, which is not loaded. */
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

  /** The slots that are paused now, with why. */
  pauses(): Promise<Pause[]> {
    return this.context.store.read(listPauses(this.clock.now()));
  }

  /** Whether any worker serves this queue. */
  async isServed(queue: string): Promise<boolean> {
    const { store, clock, claimant } = this.context;
    const workers = await store.read(workersOf(queue, clock.now()));
    return workers.some((owner) => claimant.sees({ id: "", queue, owner }) !== false);
  }

  /** Whether a process is waiting to execute this one run, as `pawl.run` does while the run sleeps. */
  isAttended(id: string): Promise<boolean> {
    return this.isServed(queueOfAttendant(id));
  }

  /**
   * A run that exists as it stands, and again after changes, with those of its last events that are at hand. Changes
   * that come while the caller is busy are told as one.
   */
  follow(id: string, signal?: AbortSignal): AsyncGenerator<News, never> {
    return this.#follow(id, signal, { onlyStops: false });
  }

  async *#follow(
    id: string,
    signal: AbortSignal | undefined,
    { onlyStops }: { onlyStops: boolean },
  ): AsyncGenerator<News, never> {
    const alarm = new Alarm();
    let latest: News | undefined;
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
    const look = !(onlyStops && watcher.awaitsStop(id));
    const unwatch = watcher.watchRun(id, { changed, closed: end, onlyStops }, { look });
    signal?.addEventListener("abort", abort);
    try {
      for (;;) {
        await alarm.wait();
        const news = latest;
        latest = undefined;
        if (news) yield news;
        if (ended) throw ended.error;
      }
    } finally {
      signal?.removeEventListener("abort", abort);
      unwatch();
    }
  }

  /** Resolves once the owner of a canceled run has ended its steps, or `keepsWaiting` turns false. */
  released(id: string, keepsWaiting?: () => boolean): Promise<void> {
    return released(this.context.store, id, this.context.claimant, keepsWaiting);
  }

  /** The outcome of a run that exists, once it has one. */
  async stopped(id: string, signal?: AbortSignal): Promise<StopBody> {
    for await (const { run, events } of this.#follow(id, signal, { onlyStops: true })) {
      const atHand = events.find(({ seq }) => seq === run.outcome);
      return (atHand ?? (await this.outcome(run, { values: true }))) as StopBody;
    }
    throw new Error("A run is followed until it stops");
  }
}
