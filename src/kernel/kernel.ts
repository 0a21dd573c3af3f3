import { type Clock, systemClock } from "../base/clock.ts";
import type { Duration } from "../base/duration.ts";
import { PawlError } from "../base/errors.ts";
import { Marks } from "./marks.ts";
import type { CommitListener, Observer } from "./observer.ts";
import { KernelReader } from "./reader.ts";
import { thisProcess } from "./runtime/claimant.ts";
import type { KernelContext } from "./runtime/context.ts";
import { Group } from "./runtime/group.ts";
import type { GroupHost } from "./runtime/host.ts";
import { type LimitOptions, toLimits } from "./runtime/limit-options.ts";
import { prepareRun } from "./runtime/prepare.ts";
import { Slots } from "./runtime/slots.ts";
import { type Claim, claim, freePermitsOfDead, takeOwnership } from "./state/claims.ts";
import { cancel, create, heldError, type NewRun, resume, supersede } from "./state/commands.ts";
import { type MarkId, swapMark } from "./state/marks.ts";
import { checkName, storedName } from "./state/names.ts";
import type { Operation } from "./state/operation.ts";
import { removeTrees } from "./state/removal.ts";
import { toTime } from "./state/retry.ts";
import { type Claimant, isStopped, newRunId, runIdFor, workflowKey } from "./state/run.ts";
import { removeSchedule } from "./state/schedules.ts";
import { broadcast, signal } from "./state/signals.ts";
import { putSummary } from "./state/summaries.ts";
import type { Transaction } from "./state/transaction.ts";
import { type Serializer, Values } from "./state/values.ts";
import { type Database, isPostgres, openDriver } from "./store/open.ts";
import { closedError, Store } from "./store/store.ts";
import { type MakeTick, putSchedule, type ScheduleOptions } from "./worker/scheduler.ts";
import { SingleRunRegistry } from "./worker/single-run-registry.ts";
import { SingleRunWorker } from "./worker/single-run-worker.ts";
import { type Offer, Worker, type WorkerOptions } from "./worker/worker.ts";
import type { Workflow, WorkflowSpec } from "./workflow.ts";

export interface KernelOptions {
  database: Database;
  /** If true, a database without Pawl's tables is refused and left unchanged. By default the tables are created. */
  mustExist?: boolean;
  tablePrefix?: string;
  serializer?: Serializer;
  /** The clock for SQLite. PostgreSQL ignores it and uses the server's time. */
  clock?: Clock;
  claimant?: Claimant;
  observer?: Observer;
  listener?: CommitListener;
}

export interface StartOptions extends Pick<NewRun, "scope" | "labels" | "blobs" | "queue" | "priority">, LimitOptions {
  /** Starting the same workflow again with the same key returns the first run. */
  idempotencyKey?: string;
  /**
   * The id of a run that this one replaces. That run can never be resumed afterwards. A completed run is left
   * unchanged.
   */
  supersedes?: string;
  availableAt?: Date | Duration;
  deadlineAt?: Date | Duration;
}

export interface DriveOptions {
  /** Aborting it stops the steps in flight and releases the run. Nothing is recorded for those steps. */
  signal?: AbortSignal;
  /** Decides how long an idle run stays in this process before it parks. By default the run never parks. */
  linger?: GroupHost["linger"];
  /** Aborting it makes the kernel call `linger` again. */
  reconsider?: AbortSignal;
}

type RunRouting = Pick<NewRun, "queue" | "workflow" | "version">;

/** Runs are removed in small batches, so that other writers are not kept waiting. */
const REMOVALS_PER_COMMIT = 500;

function createContext({ database, tablePrefix = "pawl_", serializer = JSON, ...given }: KernelOptions): KernelContext {
  const executions = new Map<string, object>();
  const {
    clock = systemClock,
    claimant = thisProcess((id) => executions.has(id), isPostgres(database)),
    observer,
    listener,
    mustExist,
  } = given;
  const driver = openDriver(database, { prefix: tablePrefix, clock, owner: claimant.owner, mustExist });
  const store = new Store(
    driver,
    [observer, listener].filter((each) => each !== undefined),
  );
  const slots = new Slots(store, claimant);
  return {
    store,
    clock: store.clock,
    claimant,
    values: new Values(serializer),
    slots,
    workflows: new Map(),
    executions,
    observer,
  };
}

function* storeRun(
  tx: Transaction,
  run: NewRun,
  { idempotencyKey, supersedes }: StartOptions,
  claimant: Claimant | undefined,
): Operation<Claim | undefined> {
  if (idempotencyKey !== undefined && (yield* tx.find(run.id))) return undefined;
  if (supersedes !== undefined) yield* supersede(tx, supersedes, run.id);
  const made = create(tx, run);
  return claimant && (yield* takeOwnership(tx, made, claimant));
}

function mayBeginAtOnce({ availableAt, limits }: NewRun): boolean {
  return availableAt === undefined && !limits;
}

/** Starts and executes the runs in one database. */
export class Kernel extends KernelReader {
  readonly marks: Marks = new Marks(this.context.store);
  readonly #workers = new Set<Worker>();
  readonly #singleRunWorkers = new Set<SingleRunWorker>();
  readonly #singleRunRegistry = new SingleRunRegistry(this.context);
  #isClosed = false;

  constructor(options: KernelOptions) {
    super(createContext(options));
  }

  /** Whether this process has work to do right now, as opposed to waiting for a timer or an event. */
  get isBusy(): boolean {
    return this.isWriting || [...this.#workers, ...this.#singleRunWorkers].some(({ isBusy }) => isBusy);
  }

  get isWriting(): boolean {
    return this.context.store.isWriting;
  }

  /** Makes a workflow known to this process's workers, and to parents that name it. */
  register(workflow: Workflow): void {
    const { workflows } = this.context;
    if ((workflows.get(workflowKey(workflow)) ?? workflow) !== workflow) {
      throw new PawlError("OPTION_INVALID", `Two workflows have the name ${workflow.name} and the same version`);
    }
    workflows.set(workflowKey(workflow), workflow);
  }

  known(name: string, version: string | null): Workflow | undefined {
    return this.context.workflows.get(workflowKey({ name, version }));
  }

  /** Stores a pending run, and returns its id. */
  async start(spec: WorkflowSpec, input: unknown, options: StartOptions = {}): Promise<string> {
    const run = await this.#prepareRun(spec, input, options);
    const isDue = typeof run.queue === "string" && mayBeginAtOnce(run);
    await this.#claiming((ask) => this.#store(run, options, isDue ? ask(run) : undefined));
    return run.id;
  }

  /**
   * Stores a pending run and sets the mark to its id in one commit, if the mark's value is still `from`. The mark
   * remains after the run is removed.
   */
  async startOnce(
    mark: MarkId & { from?: string },
    spec: WorkflowSpec,
    input: unknown,
    options: StartOptions,
  ): Promise<string | undefined> {
    const run = await this.#prepareRun(spec, input, options);
    return this.context.store.write(function* (tx) {
      return (yield* swapMark(mark, mark.from, run.id)) ? create(tx, run).id : undefined;
    });
  }

  /** Stores a pending run in the transaction that the application has open on this connection, and returns its id. */
  async startWithin(connection: unknown, spec: WorkflowSpec, input: unknown, options: StartOptions): Promise<string> {
    const run = await this.#prepareRun(spec, input, options);
    await this.context.store.createWithin(connection, function* (tx) {
      if (options.idempotencyKey === undefined || !(yield* tx.find(run.id))) create(tx, run);
    });
    return run.id;
  }

  /** Starts a run and executes it in this process. `ended` settles when the run has stopped. */
  async run(workflow: Workflow, input: unknown, options: StartOptions): Promise<{ id: string; ended: Promise<void> }> {
    const run = await this.#prepareRun(workflow, input, options);
    const claimed = await this.#store(run, options, mayBeginAtOnce(run) ? this.context.claimant : undefined);
    return { id: run.id, ended: this.executeUntilStopped(run.id, workflow, claimed) };
  }

  /** Executes one run in this process, whenever it is due and no other process holds it, until it stops. */
  executeUntilStopped(id: string, workflow: Workflow, claimed?: Claim): Promise<void> {
    const single = new SingleRunWorker(this.context, this.#singleRunRegistry, id, workflow, claimed);
    this.#singleRunWorkers.add(single);
    return single.ended.finally(() => this.#singleRunWorkers.delete(single));
  }

  /** Executes a run and its descendants in this process, now, until it stops, parks or is aborted. */
  async drive(
    id: string,
    workflow: Workflow,
    { signal, reconsider, linger = () => Number.POSITIVE_INFINITY }: DriveOptions = {},
  ): Promise<void> {
    const { store, claimant } = this.context;
    const claimed = await store.write(function* (tx) {
      const run = yield* tx.get(id);
      if (run.workflow !== workflow.name)
        throw new PawlError("WORKFLOW_UNKNOWN", `Run ${id} is a run of ${run.workflow}`, {
          hint: "Continue it with a worker that has that workflow. If it never had that name, restore the database from a backup.",
        });
      const taken = yield* claim(tx, run, claimant);
      if (!taken && !isStopped(run.status)) throw heldError(run);
      return taken;
    });
    if (!claimed) return;
    const group = new Group(this.context, { claimant, linger }, claimed, workflow);
    const abort = (): void => group.abort(signal?.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    reconsider?.addEventListener("abort", () => group.checkSoon());
    await group.ended.finally(() => signal?.removeEventListener("abort", abort));
  }

  worker(options: WorkerOptions = {}, makeTick?: MakeTick): Worker {
    if (this.#isClosed) throw closedError();
    const worker = new Worker(this.context, options, makeTick);
    this.#workers.add(worker);
    return worker;
  }

  /**
   * Reopens the failures that stopped a run, so that it can continue. The workflow finds `data` in `run.resumes`. A run
   * that a process holds is refused, unless the caller saw it idle at the event `idleAt` and it has no newer event.
   */
  async resume(id: string, data?: unknown, { idleAt }: { idleAt?: number } = {}): Promise<void> {
    const { store, values, claimant } = this.context;
    const value = values.encode(data, "The resume's data");
    await store.write((tx) => resume(tx, id, { value, idleAt }, claimant));
  }

  /** Sends a signal to one run, which keeps it until a step waits for it. */
  async signal(id: string, name: string, data?: unknown): Promise<void> {
    const sent = this.#encodeSignal(name, data);
    await this.#claiming((ask) =>
      this.context.store.write(function* (tx) {
        const run = yield* signal(tx, id, ...sent);
        const claimant = run.status === "waiting" && run.queue !== null ? ask(run) : undefined;
        return claimant && (yield* takeOwnership(tx, run, claimant));
      }),
    );
  }

  /** Sends a signal to every run that is waiting for it now, and returns their ids. */
  async broadcast(name: string, data?: unknown): Promise<string[]> {
    const sent = this.#encodeSignal(name, data);
    return this.context.store.write((tx) => broadcast(tx, ...sent));
  }

  /** Cancels a run and its descendants. An owner keeps holding its run until it has stopped the steps in flight. */
  cancel(id: string): Promise<void> {
    const { store, claimant } = this.context;
    return store.write(function* (tx) {
      yield* cancel(tx, id);
      freePermitsOfDead(tx, yield* tx.get(id), claimant);
    });
  }

  /**
   * Deletes top-level runs with their descendants, each tree atomically, and returns the ids of the deleted roots. A
   * tree is kept if any run in it is still open or held, or has changed after `until`.
   */
  async remove(ids: string[], until = Number.POSITIVE_INFINITY): Promise<string[]> {
    const { store, claimant } = this.context;
    const removed: string[] = [];
    for (let from = 0; from < ids.length; from += REMOVALS_PER_COMMIT) {
      removed.push(
        ...(await store.write((tx) => removeTrees(tx, ids.slice(from, from + REMOVALS_PER_COMMIT), claimant, until))),
      );
    }
    return removed;
  }

  /** Stores a text that `summary` returns later. The text is a cache, and not part of the run's feed. */
  putSummary(id: string, body: string): Promise<void> {
    return this.context.store.write(() => putSummary(id, body));
  }

  /** Creates or replaces the schedule with this name. */
  schedule(spec: WorkflowSpec, given: unknown, options: ScheduleOptions): Promise<void> {
    return putSchedule(this.context, spec, given, options);
  }

  /** Removes a schedule. Returns false if there was none with that name. */
  async unschedule(name: string): Promise<boolean> {
    checkName("A schedule's name", name);
    return this.context.store.write(() => removeSchedule(name));
  }

  /** Lets the steps in flight finish, releases their runs and closes the store. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#workers, ...this.#singleRunWorkers].map((each) => each.stop()));
    await this.context.store.close();
  }

  /**
   * Runs a write that may make a run due. If a worker in this process has a free permit, `ask` reserves it, so that the
   * write can claim the run in the same commit.
   */
  async #claiming(
    write: (ask: (run: RunRouting) => Claimant | undefined) => Promise<Claim | undefined>,
  ): Promise<void> {
    let offer: Offer | undefined;
    let claimed: Claim | undefined;
    try {
      claimed = await write(({ queue, workflow: name, version }) => {
        for (const worker of this.#workers) offer ??= worker.offer(queue as string, workflowKey({ name, version }));
        return offer?.claimant;
      });
    } finally {
      offer?.settle(claimed);
    }
  }

  #encodeSignal(name: string, data: unknown): [name: string, value: string | undefined] {
    return [storedName("A signal", name), this.context.values.encode(data ?? null, `The signal ${name}`)];
  }

  async #prepareRun(spec: WorkflowSpec, input: unknown, options: StartOptions): Promise<NewRun> {
    const { idempotencyKey, scope, queue = null, priority = 0 } = options;
    if (queue !== null) checkName("A queue's name", queue);
    // An empty key is usually a value that went missing, and would make all such starts share one run.
    if (idempotencyKey !== undefined && (typeof idempotencyKey !== "string" || idempotencyKey === ""))
      throw new PawlError("OPTION_INVALID", "An idempotencyKey must be text that is not empty, or be left out");
    if (!Number.isSafeInteger(priority)) throw new PawlError("OPTION_INVALID", "A priority must be a whole number");
    const now = this.context.clock.now();
    const [availableAt, deadlineAt] = [options.availableAt, options.deadlineAt].map((time) =>
      time === undefined ? undefined : toTime(time, now),
    );
    const { blobs = options.blobs, ...run } = await prepareRun(spec, input, this.context.values);
    const id = idempotencyKey === undefined ? newRunId() : runIdFor(spec.name, idempotencyKey);
    const { observer } = this.context;
    return {
      ...run,
      id,
      scope,
      labels: { ...run.labels, ...options.labels, ...(observer && (await observer.labels())) },
      blobs,
      queue,
      priority,
      availableAt,
      deadlineAt,
      limits: toLimits(options),
    };
  }

  /** Stores a new run. If a claimant is given, the run is claimed in the same commit. */
  #store(run: NewRun, options: StartOptions, claimant?: Claimant): Promise<Claim | undefined> {
    return this.context.store.write((tx) => storeRun(tx, run, options, claimant));
  }
}
