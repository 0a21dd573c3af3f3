import { Alarm } from "../../base/alarm.ts";
import { PawlError } from "../../base/errors.ts";
import type { KernelContext } from "../runtime/context.ts";
import { Group, workerStopped } from "../runtime/group.ts";
import type { GroupHost } from "../runtime/host.ts";
import { DEFAULT_QUEUE } from "../runtime/prepare.ts";
import type { Claim } from "../state/claims.ts";
import { checkCount, checkName } from "../state/names.ts";
import {
  claimDue,
  deadOwners,
  disownAll,
  listPriorityLevels,
  REGISTRATION_MS,
  registerWorker,
  SUSPECT_CRASHES,
} from "../state/queues.ts";
import { type Claimant, workflowKey } from "../state/run.ts";
import { SCHEDULES_TOPIC } from "../state/schedules.ts";
import { topicOf } from "../state/transaction.ts";
import type { Workflow } from "../workflow.ts";
import { lingerBriefly } from "./linger.ts";
import { Permits } from "./permits.ts";
import { ReconnectDeadline } from "./reconnect-deadline.ts";
import { fireSchedules, type MakeTick } from "./scheduler.ts";

/**
 * The options of `pawl.worker`, which decide which runs a worker takes and how many at once.
 *
 * @example
 * const worker = pawl.worker({ queues: ["mail"], concurrency: 50 });
 */
export interface WorkerOptions {
  /** The queues to take runs from. The default is `["default"]`. */
  queues?: string[];
  /** How many runs execute at once. Runs that are only waiting do not count. The default is 10. */
  concurrency?: number;
  /**
   * How many milliseconds after this worker's last heartbeat another machine may take over its runs. The default is
   * 180,000 on PostgreSQL and 30,000 on SQLite.
   */
  leaseMs?: number;
  /** Receives database errors, after which the worker continues. By default they are written to the console. */
  onError?(error: unknown): void;
}

/** A permit that is reserved for a run while the run is being stored. */
export interface Offer {
  claimant: Claimant;
  settle(claim: Claim | undefined): void;
}

const MIN_LEASE_MS = 50;
const MAX_CLAIMS_PER_COMMIT = 500;
const MAINTENANCE_MS = 250;
const AFTER_ERROR_MS = 1000;

/** Claims the runs that are due on its queues, and fires their schedules, from now until it is stopped. */
export class Worker {
  readonly #context: KernelContext;
  readonly #queues: string[];
  readonly #claimant: Claimant;
  readonly #reconnect = new ReconnectDeadline();
  readonly #permits: Permits;
  readonly #makeTick: MakeTick | undefined;
  readonly #report: (error: unknown) => void;
  /** The groups that are executing, each with whether it is suspected of crashing its process. */
  readonly #groups = new Map<Group, boolean>();
  readonly #alarm = new Alarm();
  readonly #serving: Promise<void>;
  /** Whether due runs may be waiting, which a new run must not overtake. */
  #backlog = true;
  #hints = 0;
  #offers = 0;
  #stopping = false;
  #maintainedAt = 0;
  #registeredAt = 0;
  #nextTickAt: number | undefined;

  constructor(context: KernelContext, options: WorkerOptions, makeTick?: MakeTick) {
    const { queues = [DEFAULT_QUEUE], concurrency = 10, leaseMs = context.claimant.leaseMs } = options;
    if (!Array.isArray(queues) || queues.length === 0)
      throw new PawlError("OPTION_INVALID", "queues must be a list of names");
    if (!Number.isSafeInteger(leaseMs) || leaseMs < MIN_LEASE_MS)
      throw new PawlError("OPTION_INVALID", `leaseMs must be a whole number from ${MIN_LEASE_MS}`);
    this.#context = context;
    this.#queues = [...new Set(queues)].map((queue) => checkName("A queue's name", queue));
    this.#claimant = this.#reconnect.applyTo({ ...context.claimant, leaseMs });
    this.#permits = new Permits(
      checkCount("A worker's concurrency", concurrency),
      () => this.#backlog && this.#alarm.ring(),
    );
    this.#makeTick = makeTick;
    this.#report = options.onError ?? ((error) => console.error(error));
    this.#serving = this.#serve();
  }

  /** Whether the worker has work to do right now, as opposed to waiting for a timer or an event. */
  get isBusy(): boolean {
    return (!this.#stopping && !this.#alarm.isQuiet) || [...this.#groups.keys()].some(({ isBusy }) => isBusy);
  }

  /**
   * Stops claiming runs, lets the steps in flight finish, and releases its runs for any worker to continue. With
   * `abort`, the steps are aborted instead, and that worker runs them again.
   */
  async stop({ abort = false } = {}): Promise<void> {
    this.#stopping = true;
    this.#alarm.ring();
    for (const group of this.#groups.keys()) {
      if (abort) group.abort(workerStopped());
      else group.drain();
    }
    await this.#serving;
  }

  /** Reserves a permit for a run that this process is starting or waking, unless that would overtake a due run. */
  offer(queue: string, kind: string): Offer | undefined {
    const fits = this.#queues.includes(queue) && this.#context.workflows.has(kind);
    if (!fits || this.#stopping || this.#backlog || this.#permits.reserve(1) === 0) return undefined;
    this.#offers++;
    const settle = (claim: Claim | undefined): void => {
      this.#offers--;
      this.#startRuns(claim ? [claim] : [], 1);
      if (this.#stopping) this.#alarm.ring();
    };
    return { claimant: this.#claimant, settle };
  }

  async #serve(): Promise<void> {
    const { store, clock, claimant } = this.#context;
    const hint = (): void => {
      this.#backlog = true;
      this.#hints++;
      this.#alarm.ring();
    };
    const watches = this.#queues.map((queue) => store.watcher.watchTopic(topicOf("queue", queue), hint));
    watches.push(
      store.watcher.watchTopic(SCHEDULES_TOPIC, () => {
        this.#maintainedAt = 0;
        this.#alarm.ring();
      }),
    );
    while (!this.#stopping) {
      let waitMs = store.pollMs;
      const wakeAt = await this.#round().catch((error) => {
        this.#report(error);
        waitMs = AFTER_ERROR_MS;
      });
      const cancelTimer = wakeAt ? clock.after(Math.max(0, wakeAt - clock.now()), () => this.#alarm.ring()) : undefined;
      await this.#alarm.wait(waitMs);
      cancelTimer?.();
    }
    for (const unwatch of watches) unwatch();
    while (this.#groups.size + this.#offers > 0) await this.#alarm.wait();
    await store.write((tx) => registerWorker(tx, claimant.owner, this.#queues, 0)).catch(this.#report);
  }

  /** Claims and starts the due runs. Returns the next time at which there is work, if that is known. */
  async #round(): Promise<number | undefined> {
    const { store, clock, workflows } = this.#context;
    const kinds = [...workflows.keys()];
    await this.#maintain(kinds);
    if (this.#permits.free === 0) {
      // With no free permit the worker does not query, so it must assume that runs are due.
      this.#backlog = true;
      return this.#nextTickAt;
    }
    const hints = this.#hints;
    const levels = await store.read(listPriorityLevels(this.#queues, kinds));
    const due = levels.filter(({ dueAt }) => dueAt <= clock.now());
    this.#backlog = due.length > 0 || this.#hints > hints;
    const count = due.length > 0 && !this.#stopping ? this.#permits.reserve(MAX_CLAIMS_PER_COMMIT) : 0;
    if (count === 0) return soonest([this.#nextTickAt, ...(this.#backlog ? [] : levels.map(({ dueAt }) => dueAt))]);
    const takesSuspect = ![...this.#groups].some(([group, isSuspect]) => isSuspect && group.isRecovering);
    let claims: Claim[] = [];
    try {
      claims = await store.write((tx) => claimDue(tx, due, { kinds, count, takesSuspect }, this.#claimant));
    } finally {
      this.#startRuns(claims, count);
    }
    if (claims.length > 0) this.#alarm.ring();
    // A due run that was not claimed is probably being claimed by another worker, so this checks again shortly.
    return clock.now() + 5;
  }

  async #maintain(kinds: string[]): Promise<void> {
    const { store, clock, claimant } = this.#context;
    const isTickDue = Number(this.#nextTickAt) <= clock.now();
    if (!isTickDue && Math.abs(Date.now() - this.#maintainedAt) < MAINTENANCE_MS) return;
    this.#maintainedAt = Date.now();
    if (Math.abs(Date.now() - this.#registeredAt) > REGISTRATION_MS / 3) {
      await store.write((tx) => registerWorker(tx, claimant.owner, this.#queues, REGISTRATION_MS));
      this.#registeredAt = Date.now();
    }
    const dead = await store.read(deadOwners(claimant));
    this.#reconnect.noteReply();
    if (dead.length > 0) await store.write((tx) => disownAll(tx, dead));
    this.#nextTickAt = await fireSchedules(this.#context, this.#queues, kinds, this.#makeTick);
  }

  /** Starts the claimed runs on reserved permits, and frees the rest of them. */
  #startRuns(claims: Claim[], reserved: number): void {
    this.#permits.unreserve(reserved - claims.length);
    for (const claim of claims) {
      const { workflow: name, version, crashes } = claim.run;
      const permit = this.#permits.occupy();
      const host: GroupHost = {
        claimant: this.#claimant,
        linger: lingerBriefly(this.#context.clock, claim.run.labels.sticky === true),
        ...permit,
      };
      const workflow = this.#context.workflows.get(workflowKey({ name, version })) as Workflow;
      const group = new Group(this.#context, host, claim, workflow);
      this.#groups.set(group, crashes >= SUSPECT_CRASHES);
      if (this.#stopping) group.drain();
      group.ended.catch(this.#report).finally(() => {
        this.#groups.delete(group);
        permit.leave();
        if (this.#stopping) this.#alarm.ring();
      });
    }
  }
}

function soonest(times: (number | undefined)[]): number | undefined {
  return times.filter((time) => time !== undefined).sort((a, b) => a - b)[0];
}
