import { type Clock, systemClock } from "../base/clock.ts";
import { PawlError } from "../base/errors.ts";
import { DEFAULT_LEASE_MS, thisProcess } from "./runtime/claimant.ts";
import { Group, type Linger, type Surroundings } from "./runtime/group.ts";
import { cancel, claim, create, heldError, type NewRun, resume, signal } from "./state/commands.ts";
import { decode, encode, type RunEvent, type StopBody } from "./state/events.ts";
import {
  getRun,
  getTree,
  listRuns,
  type RunFilter,
  readBlob,
  readEvents,
  readOutcome,
  runsByPrefix,
  treeUsage,
} from "./state/reads.ts";
import { type Claimant, isHeld, isStopped, newRunId, type Run, type Usage } from "./state/run.ts";
import { SqliteDriver } from "./store/sqlite.ts";
import { Store } from "./store/store.ts";
import type { Workflow } from "./workflow.ts";

export interface KernelOptions {
  /** The path of a SQLite file, or `:memory:`. */
  database: string;
  clock?: Clock;
  claimant?: Claimant;
}

export interface DriveOptions {
  /** Ends the steps in flight and lets the run go, with nothing recorded for them. */
  signal?: AbortSignal;
  /** By default the run never parks. */
  linger?: Linger;
}

const PAGE = 2000;

/** Starts, drives and inspects the runs in one database. */
export class Kernel {
  readonly #surroundings: Surroundings;
  readonly #store: Store;

  constructor({ database, clock = systemClock, claimant = thisProcess(DEFAULT_LEASE_MS) }: KernelOptions) {
    this.#store = new Store(new SqliteDriver(database, clock));
    this.#surroundings = { store: this.#store, clock, claimant };
  }

  /** Stores a pending run, and returns its id. */
  async start(
    workflow: string,
    input: unknown,
    options: Pick<NewRun, "scope" | "labels" | "blobs"> = {},
  ): Promise<string> {
    const run = { ...options, id: newRunId(), workflow, input: encode(input) };
    await this.#store.write((now) => create(run, now));
    return run.id;
  }

  /** Executes a run and its descendants in this process, until it stops, parks or is aborted. */
  async drive(id: string, workflow: Workflow, { signal, linger = () => true }: DriveOptions = {}): Promise<void> {
    const { claimant } = this.#surroundings;
    const claimed = await this.#store.write(function* (now) {
      const run = yield* getRun(id);
      if (run.workflow !== workflow.name)
        throw new PawlError("WORKFLOW_UNKNOWN", `Run ${id} is a run of ${run.workflow}`);
      const taken = yield* claim(run, claimant, now);
      if (!taken && !isStopped(run.status)) throw heldError(run);
      return taken;
    });
    if (!claimed) return;
    const group = new Group(this.#surroundings, linger);
    const abort = (): void => group.abort(signal?.reason);
    group.execute(claimed, workflow);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    await group.ended.finally(() => signal?.removeEventListener("abort", abort));
  }

  /** Reopens the failures that stopped a run, so that it can be driven again. The workflow finds `data` in `run.resumes`. */
  resume(id: string, data?: unknown): Promise<void> {
    const { claimant } = this.#surroundings;
    return this.#store.write(function* (now) {
      yield* resume(yield* getRun(id), encode(data), claimant, now);
    });
  }

  /** The signal is kept until the run asks for it. */
  signal(id: string, name: string, data?: unknown): Promise<void> {
    return this.#store.write((now) => signal(id, name, encode(data), now));
  }

  /** Covers the run's descendants. An owner keeps holding its run until it has ended the steps in flight. */
  cancel(id: string): Promise<void> {
    return this.#store.write((now) => cancel(id, now));
  }

  isHeld(run: Run): boolean {
    return isHeld(run, this.#surroundings.claimant, this.#surroundings.clock.now());
  }

  get(id: string): Promise<Run> {
    return this.#store.read(getRun(id));
  }

  find(prefix: string, limit: number): Promise<Run[]> {
    return this.#store.read(runsByPrefix(prefix, limit));
  }

  list(filter: RunFilter): Promise<Run[]> {
    return this.#store.read(listRuns(filter));
  }

  /** A run and all of its descendants. */
  tree(id: string): Promise<Run[]> {
    return this.#store.read(getTree(id));
  }

  /** Of a run and its descendants. */
  usage(id: string): Promise<Usage> {
    return this.#store.read(treeUsage(id));
  }

  outcome(run: Run, { values }: { values: boolean }): Promise<StopBody | undefined> {
    return this.#store.read(readOutcome(run, values));
  }

  /** The feed as it stands, a page at a time. */
  async *events(id: string, { after = 0, values = false } = {}): AsyncGenerator<RunEvent[]> {
    for (let page: RunEvent[] | undefined, seen = after; page === undefined || page.length === PAGE; seen += PAGE) {
      page = await this.#store.read(readEvents(id, { after: seen, limit: PAGE, values }));
      yield page;
    }
  }

  /** The value that one event carries. The first event's is the run's input. */
  async value(id: string, seq: number): Promise<unknown> {
    const [event] = await this.#store.read(readEvents(id, { after: seq - 1, limit: 1, values: true }));
    return decode(event?.value);
  }

  blob(hash: string): Promise<string | undefined> {
    return this.#store.read(readBlob(hash));
  }

  close(): Promise<void> {
    return this.#store.close();
  }
}
