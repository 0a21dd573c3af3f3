import type { Clock } from "../../base/clock.ts";
import { PawlError } from "../../base/errors.ts";
import type { Claim } from "../state/claims.ts";
import { park, resetCrashCount } from "../state/owner.ts";
import type { Store } from "../store/store.ts";
import type { Workflow } from "../workflow.ts";
import type { KernelContext } from "./context.ts";
import { Execution, type ExecutionGroup } from "./execution.ts";
import type { GroupHost } from "./host.ts";
import { LeaseRenewer } from "./lease.ts";
import { never } from "./never.ts";
import { createRunApi } from "./run-api.ts";
import { createSteps } from "./steps.ts";

const TICK_MS = 100;

/**
 * A claimed run and the descendants that execute with it in this process. They renew their leases and park together.
 */
export class Group implements ExecutionGroup {
  readonly context: KernelContext;
  readonly store: Store;
  readonly clock: Clock;
  readonly host: GroupHost;
  readonly renewal: LeaseRenewer;
  /** Settles when every run of the group has been released. It rejects if the store failed. */
  readonly ended: Promise<void>;
  isRecovering: boolean;
  isDraining = false;
  readonly #root: Execution;
  readonly #executions = new Map<string, Execution>();
  readonly #ticker: NodeJS.Timeout;
  #busy = 0;
  #checking = false;
  #parkTimer: NodeJS.Timeout | undefined;
  /** The actions that were deferred while a write to park the group is in flight. */
  #deferred: (() => void)[] | undefined;
  #failure: { error: unknown } | undefined;
  #end: () => void = () => {};

  constructor(context: KernelContext, host: GroupHost, claim: Claim, workflow: Workflow) {
    this.context = context;
    this.store = context.store;
    this.clock = context.clock;
    this.host = host;
    this.isRecovering = claim.run.crashes > 0;
    this.renewal = new LeaseRenewer(this.store, host.claimant.leaseMs);
    const tickMs = Math.min(TICK_MS, host.claimant.leaseMs / 6);
    this.#ticker = setInterval(() => this.#tick(tickMs), tickMs);
    this.ended = new Promise<void>((resolve) => {
      this.#end = resolve;
    }).then(() => {
      if (this.#failure) throw this.#failure.error;
    });
    this.#root = this.execute(claim, workflow);
  }

  get isBusy(): boolean {
    return this.#busy > 0 || this.#checking;
  }

  execute(claim: Claim, workflow: Workflow, parent?: Execution): Execution {
    const { id } = claim.run;
    const execution = new Execution(claim, this, (started) => callWorkflow(workflow, started));
    const registers = [this.#executions, this.context.executions];
    for (const register of registers) register.set(id, execution);
    parent?.children.add(execution);
    if (parent?.isEnding) execution.abort(parent.signal.reason);
    execution.ended.then(() => {
      for (const register of registers) if (register.get(id) === execution) register.delete(id);
      parent?.children.delete(execution);
      parent?.waits.wake("child", id);
      this.checkSoon();
    });
    return execution;
  }

  abort(reason: unknown): void {
    for (const execution of this.#executions.values()) execution.abort(reason);
  }

  drain(): void {
    this.isDraining = true;
    this.checkSoon();
  }

  fail(error: unknown): void {
    this.#failure ??= { error };
    this.abort(error);
  }

  progressed(): void {
    if (!this.isRecovering) return;
    this.isRecovering = false;
    this.store.write((tx) => resetCrashCount(tx, this.#root.journal.position)).catch((error) => this.fail(error));
  }

  /** The group is busy while a step, a commit or a delivery is in flight. */
  enter(): void {
    this.#busy++;
    clearTimeout(this.#parkTimer);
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

  orFail<Result>(work: Promise<Result>): Promise<Result> {
    return this.busyWith(work).catch((error) => {
      if (error.code === "STORE_DAMAGED") throw error;
      this.fail(error);
      return never();
    });
  }

  checkSoon(): void {
    if (this.#executions.size === 0) {
      clearInterval(this.#ticker);
      clearTimeout(this.#parkTimer);
      this.#end();
    } else if (this.#busy === 0 && !this.#checking) {
      this.#checking = true;
      setImmediate(() => {
        this.#checking = false;
        if (this.#busy === 0 && this.#executions.size > 0) this.#whenIdle();
      });
    }
  }

  unlessParked(action: () => void): void {
    if (this.#deferred) this.#deferred.push(action);
    else action();
  }

  #whenIdle(): void {
    const executions = [...this.#executions.values()];
    if (this.isDraining) this.abort(workerStopped());
    const waits = executions.flatMap((execution) => execution.waits.list());
    // A workflow with no open wait is awaiting a promise of its own, so the group cannot park. That promise may depend
    // on a sibling step whose child is queued, and that child may need this permit.
    if (executions.some((execution) => execution.waits.size === 0)) {
      if (waits.length > 0) this.host.lendPermit?.();
      return;
    }
    for (const { lifecycle } of executions) lifecycle.onIdle?.();
    if (this.#busy > 0) return;
    const wakeAt = earliest([...waits.map(({ until }) => until), this.#root.run.deadlineAt]);
    const events = executions.reduce((sum, { journal }) => sum + journal.position.seen, 0);
    const ms = this.host.linger({ waits, wakeAt, events });
    const parkNow = (): void => void this.#park(executions, wakeAt).catch((error) => this.fail(error));
    clearTimeout(this.#parkTimer);
    if (ms === 0) parkNow();
    else this.host.lendPermit?.();
    if (ms > 0 && Number.isFinite(ms)) this.#parkTimer = setTimeout(parkNow, ms);
  }

  async #park(executions: Execution[], wakeAt: number | null): Promise<void> {
    const flushAll = (): Promise<unknown> => Promise.all(executions.map(({ journal }) => journal.flush()));
    // Flushing may bring incoming events, and so more work. If it does not, the group goes idle and tries to park
    // again.
    if (executions.some(({ journal }) => journal.hasUnwritten)) return void (await flushAll());
    const positions = executions.map(({ journal }) => ({ ...journal.position }));
    const deferred: (() => void)[] = [];
    this.#deferred = deferred;
    this.enter();
    this.host.beforePark?.();
    try {
      if (await this.store.write((tx) => park(tx, positions, wakeAt))) for (const each of executions) each.parked();
      else await flushAll();
    } finally {
      this.#deferred = undefined;
      for (const action of deferred) action();
      this.leave();
    }
  }

  #tick(ms: number): void {
    const executions = [...this.#executions.values()];
    this.renewal.tick(ms, () => executions.map(({ journal }) => journal.position)).catch((error) => this.fail(error));
    if (this.renewal.isOverdue && this.#root.run.queue !== null)
      this.abort(new PawlError("LEASE_LOST", "The lease could not be renewed in time"));
    // Notes and the starts of slow steps are flushed on each tick, so that watchers see them.
    for (const { journal } of executions) if (journal.hasUnwritten) journal.flush();
  }
}

function callWorkflow(workflow: Workflow, execution: Execution): unknown {
  const { group, history, run } = execution;
  const input = group.context.values.decode(history.input);
  return workflow.body({ input, step: createSteps(execution), run: createRunApi(execution), version: run.version });
}

export function workerStopped(): PawlError {
  return new PawlError("WORKER_STOPPED", "The worker has stopped");
}

function earliest(times: (number | null | undefined)[]): number | null {
  const first = times.reduce<number>((least, time) => Math.min(least, time ?? least), Number.POSITIVE_INFINITY);
  return Number.isFinite(first) ? first : null;
}
