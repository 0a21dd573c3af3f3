import type { Clock } from "../../base/clock.ts";
import { hasNews, park, renew } from "../state/owner.ts";
import type { Claimant, Run } from "../state/run.ts";
import type { Store } from "../store/store.ts";
import type { Workflow } from "../workflow.ts";
import { Execution } from "./execution.ts";
import type { Wait } from "./waits.ts";

const POLL_MS = 100;

export interface Surroundings {
  store: Store;
  clock: Clock;
  claimant: Claimant;
}

/** Asked when there is nothing to do but wait: true stays in this process, and false parks. */
export type Linger = (waits: Wait[]) => boolean;

/** A claimed run and the descendants that run beside it in this process. They keep their leases, and park, together. */
export class Group {
  readonly store: Store;
  readonly clock: Clock;
  readonly claimant: Claimant;
  /** Settles when every run of the group has been let go. It rejects if the store failed. */
  readonly ended: Promise<void>;
  readonly #linger: Linger;
  readonly #executions = new Map<string, Execution>();
  #busy = 0;
  #checking = false;
  /** While parking is in flight: the timers that fired meanwhile. */
  #deferred: (() => void)[] | undefined;
  #renewedAt: number;
  #cancelTick: () => void;
  #failure: { error: unknown } | undefined;
  #end: () => void = () => {};

  constructor({ store, clock, claimant }: Surroundings, linger: Linger) {
    this.store = store;
    this.clock = clock;
    this.claimant = claimant;
    this.#linger = linger;
    this.#renewedAt = clock.now();
    this.#cancelTick = clock.after(POLL_MS, () => this.#tick());
    this.ended = new Promise<void>((resolve) => {
      this.#end = resolve;
    }).then(() => {
      if (this.#failure) throw this.#failure.error;
    });
  }

  execute(run: Run, workflow: Workflow, parent?: Execution): void {
    const execution = new Execution(run, workflow, this);
    this.#executions.set(run.id, execution);
    parent?.children.add(execution);
    if (parent?.signal.aborted) execution.abort(parent.signal.reason);
    execution.ended.then(() => {
      this.#executions.delete(run.id);
      parent?.children.delete(execution);
      parent?.waits.wake("child", run.id);
      this.checkSoon();
    });
  }

  get(id: string): Execution | undefined {
    return this.#executions.get(id);
  }

  abort(reason: unknown): void {
    for (const execution of this.#executions.values()) execution.abort(reason);
  }

  /** Without its store a group can record nothing, so it must start nothing. */
  fail(error: unknown): void {
    this.#failure ??= { error };
    this.abort(error);
  }

  /** The group is busy while a step, a commit or a delivery is in flight. */
  enter(): void {
    this.#busy++;
  }

  leave(): void {
    this.#busy--;
    this.checkSoon();
  }

  async busyWith<Result>(work: Promise<Result>): Promise<Result> {
    this.enter();
    try {
      return await work;
    } finally {
      this.leave();
    }
  }

  /** Looks whether to park or end, once the workflows have reacted to all that they were given. */
  checkSoon(): void {
    if (this.#executions.size === 0) {
      this.#cancelTick();
      this.#end();
    } else if (this.#busy === 0 && !this.#checking) {
      this.#checking = true;
      setImmediate(() => {
        this.#checking = false;
        if (this.#shouldPark()) this.#park().catch((error) => this.fail(error));
      });
    }
  }

  unlessParked(action: () => void): void {
    if (this.#deferred) this.#deferred.push(action);
    else action();
  }

  /** Writes the notes that are waiting, and looks for mail, cancellation and a lost lease. */
  async poll(): Promise<void> {
    if (this.#deferred) return;
    for (const { journal, isEnding, signal } of [...this.#executions.values()]) {
      if (isEnding && signal.aborted) continue;
      if (journal.isBehind || (await this.store.read(hasNews(journal.position)))) journal.flush();
    }
  }

  #shouldPark(): boolean {
    const executions = [...this.#executions.values()];
    if (this.#busy > 0 || executions.length === 0 || executions.some(({ waits }) => waits.size === 0)) return false;
    return !this.#linger(executions.flatMap(({ waits }) => waits.list()));
  }

  async #park(): Promise<void> {
    const executions = [...this.#executions.values()];
    const flushAll = (): Promise<unknown> => Promise.all(executions.map(({ journal }) => journal.flush()));
    // Flushing may bring mail, and so work. When it does not, it leads back here.
    if (executions.some(({ journal }) => journal.isBehind)) return void (await flushAll());
    const positions = executions.map(({ journal, waits }) => ({ ...journal.position, wakeAt: earliest(waits.list()) }));
    const deferred: (() => void)[] = [];
    this.#deferred = deferred;
    const parked = await this.busyWith(this.store.write((now) => park(positions, now)));
    this.#deferred = undefined;
    if (parked) for (const execution of executions) execution.parked();
    else await flushAll();
    for (const action of deferred) action();
  }

  async #tick(): Promise<void> {
    try {
      await this.#renewLeases();
      await this.poll();
    } catch (error) {
      this.fail(error);
    }
    if (this.#executions.size > 0) this.#cancelTick = this.clock.after(POLL_MS, () => this.#tick());
  }

  async #renewLeases(): Promise<void> {
    const { leaseMs } = this.claimant;
    if (this.clock.now() - this.#renewedAt < leaseMs / 3) return;
    this.#renewedAt = this.clock.now();
    const leases = Array.from(this.#executions.values(), ({ journal }) => journal.position);
    await Promise.all(leases.map((lease) => this.store.write((now) => renew(lease, now + leaseMs))));
  }
}

function earliest(waits: Wait[]): number | null {
  const first = waits.reduce((least, { until = least }) => Math.min(least, until), Number.POSITIVE_INFINITY);
  return Number.isFinite(first) ? first : null;
}
