import { setMaxListeners } from "node:events";
import type { Clock } from "../../base/clock.ts";
import { PawlError } from "../../base/errors.ts";
import type { Claim } from "../state/claims.ts";
import { cancelDescendants } from "../state/commands.ts";
import { deadlineError, stepsBehind, toFailure } from "../state/errors.ts";
import type { EventOf, RunEvent, StopBody } from "../state/events.ts";
import { History } from "../state/history.ts";
import { withValue } from "../state/long-list.ts";
import type { Operation } from "../state/operation.ts";
import { conclude, leaseLost, release } from "../state/owner.ts";
import { readKnownEvents } from "../state/reads.ts";
import type { Run } from "../state/run.ts";
import { removeWaits } from "../state/signals.ts";
import type { Transaction } from "../state/transaction.ts";
import type { Store } from "../store/store.ts";
import type { Lifecycle, Workflow } from "../workflow.ts";
import type { Activity } from "./activity.ts";
import type { KernelContext } from "./context.ts";
import { Delivery } from "./delivery.ts";
import type { GroupHost } from "./host.ts";
import { Journal } from "./journal.ts";
import type { LeaseRenewer } from "./lease.ts";
import { never } from "./never.ts";
import { Patches } from "./patches.ts";
import { UsageTracker } from "./usage-tracker.ts";
import { Waits } from "./waits.ts";

const EVENTS_PER_PAGE = 2000;

/** How long aborted steps have to finish before the run is released without them. */
const ABORT_GRACE_MS = 15_000;

type ExecutionEnd = StopBody | "released" | "parked";

/** Calls the workflow's function, once the execution has loaded its history. */
type Body = (execution: Execution) => unknown;

/** The part of a group that its executions and their steps use. */
export interface ExecutionGroup extends Activity {
  readonly context: KernelContext;
  readonly store: Store;
  readonly clock: Clock;
  readonly host: GroupHost;
  readonly renewal: Pick<LeaseRenewer, "left">;
  /** Whether the previous owner died and no step has finished since. */
  readonly isRecovering: boolean;
  /**
   * Whether new attempts are barred. The group is released once those in flight have ended and the workflows have
   * reacted.
   */
  readonly isDraining: boolean;
  /** Tells the group that a step has a new result. */
  progressed(): void;
  /** Executes a claimed child in the same group as its parent. */
  execute(claim: Claim, workflow: Workflow, parent: Execution): Execution;
}

function* endRun(
  tx: Transaction,
  run: Run,
  event: StopBody,
  { cancels, clears }: Record<"cancels" | "clears", boolean>,
): Operation<void> {
  if (cancels) yield* cancelDescendants(tx, run);
  if (clears) yield* removeWaits(tx, run.id);
  yield* conclude(tx, run, event);
}

/** The execution of one run by one process, from its claim until the run stops, parks or loses its lease. */
export class Execution {
  readonly run: Run;
  readonly group: ExecutionGroup;
  readonly history = new History();
  readonly journal: Journal;
  readonly waits: Waits;
  readonly delivery: Delivery;
  readonly usageTracker: UsageTracker;
  readonly patches: Patches;
  /**
   * Recorded failures that were not delivered to the workflow. It cannot have handled them, so a resume reopens them.
   */
  readonly unseenFailures = new Set<string>();
  /** The child runs that execute in the same group. */
  readonly children = new Set<Execution>();
  /** How many steps are waiting for a signal. Their waits must be removed when the run completes. */
  signalWaits = 0;
  /** Callbacks for atomic steps, whose results bypass the journal and are read back as incoming events. */
  readonly expected = new Map<string, (event: EventOf<"step.completed">) => void>();
  /**
   * Resolves when this process has finished with the run, with the outcome that it stored, if any. It never rejects.
   */
  readonly ended: Promise<StopBody | undefined>;
  /** Receives the run's output as soon as its write is queued. The store may still refuse that write. */
  onCompleting: ((value: string | undefined) => void) | undefined;
  readonly lifecycle: Lifecycle = { busyWith: (work) => this.#busyWith(work) };
  readonly #controller = new AbortController();
  readonly #cleanUps: (() => void)[] = [];
  /** Incoming events that arrived while the feed was being loaded. */
  #early: RunEvent[] | undefined = [];
  #attempts = 0;
  #whenNoAttempts: (() => void) | undefined;
  #ending = false;
  #expired = false;
  #end: (how: ExecutionEnd) => void = () => {};

  constructor({ run, events }: Claim, group: ExecutionGroup, body: Body) {
    this.run = run;
    this.group = group;
    this.waits = new Waits(group.clock, group);
    this.delivery = new Delivery(group);
    this.usageTracker = new UsageTracker(group.store, run.id);
    this.journal = new Journal(run, group.store, group, {
      incoming: (event) => this.#receive(event),
      lost: () => this.#loseLease(),
    });
    this.patches = new Patches(this.history, this.journal);
    const changed = (stored: Run): void => group.unlessParked(() => this.journal.notice(stored));
    this.#cleanUps.push(group.store.watcher.watchRun(run.id, { changed }, { checkNow: false }));
    setMaxListeners(0, this.signal);
    this.ended = new Promise<ExecutionEnd>((resolve) => {
      this.#end = resolve;
    })
      .then((how) => group.busyWith(this.#finish(how)))
      .catch((error) => void group.fail(error))
      .finally(() => this.#cleanUp());
    group.busyWith(this.#load(events)).then(
      () => this.#execute(body),
      (error) => (error.code === "STORE_DAMAGED" ? this.fail(error) : group.fail(error)),
    );
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Once this is true, no step starts. */
  get isEnding(): boolean {
    return this.#ending;
  }

  get mayAttempt(): boolean {
    return !this.#ending && !this.group.isDraining;
  }

  /** Keeps the run from parking or ending until the returned function is called. */
  beginAttempt(): () => void {
    this.#attempts++;
    this.group.enter();
    return () => {
      if (--this.#attempts === 0) this.#whenNoAttempts?.();
      this.group.leave();
    };
  }

  /** Aborts the steps in flight. Nothing is recorded for them, and they use up no attempt. */
  abort(reason: unknown): void {
    this.#close("released");
    this.#controller.abort(reason);
    for (const child of this.children) child.abort(reason);
  }

  parked(): void {
    this.#close("parked");
  }

  fail(error: unknown): void {
    const failure = toFailure(error);
    this.#close({
      type: failure.blocked ? "run.blocked" : "run.failed",
      data: { error: failure, reopen: stepsBehind(error) },
    });
  }

  async #busyWith<Result>(work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    if (this.#ending) return never();
    const working = work(this.signal).finally(this.beginAttempt());
    await working.catch(() => {});
    return this.#ending ? never() : working;
  }

  #loseLease(): void {
    this.abort(leaseLost(this.run.id));
  }

  #expire(): void {
    const error = deadlineError(this.run.id, [...this.history.retrying].at(-1));
    // A run that is already ending may be held up by a step. It is released, and expires at its next claim.
    this.#expired ||= !this.#ending;
    this.fail(error);
    this.abort(error);
  }

  #close(how: ExecutionEnd): void {
    this.#ending = true;
    this.delivery.close();
    this.waits.closeAll();
    this.#end(how);
    if (how !== "parked") for (const child of this.children) child.#close("released");
  }

  #cleanUp(): void {
    for (const cleanUp of this.#cleanUps) cleanUp();
  }

  async #load(preloaded: RunEvent[]): Promise<void> {
    const { id, seq } = this.run;
    const { observer } = this.group.context;
    const show = observer && (await observer.claimed(this.run));
    const apply = (event: RunEvent): void => {
      this.history.apply(event);
      show?.(event);
    };
    for (const event of preloaded.slice(0, seq)) apply(event);
    for (let after = preloaded.length; after < seq; after += EVENTS_PER_PAGE) {
      const range = { after, limit: Math.min(EVENTS_PER_PAGE, seq - after), values: true };
      for (const event of await this.group.store.read(readKnownEvents(id, range))) apply(event);
    }
    for (const event of this.#early ?? []) this.history.apply(event);
    this.#early = undefined;
  }

  async #execute(body: Body): Promise<void> {
    const { run, group } = this;
    const { values, clock } = group.context;
    const left = (run.deadlineAt ?? Number.POSITIVE_INFINITY) - clock.now();
    if (left <= 0) this.#expire();
    if (this.#ending) return;
    if (Number.isFinite(left)) this.#cleanUps.push(clock.after(left, () => group.unlessParked(() => this.#expire())));
    try {
      const output = await body(this);
      const value = values.encodeLazily(output ?? null, `The output of ${run.workflow}`);
      this.#close(withValue({ type: "run.completed" } as const, value));
    } catch (error) {
      this.fail(error);
    }
  }

  #receive(event: RunEvent): void {
    if (this.#early) this.#early.push(event);
    else if (event.type === "step.completed") this.expected.get(event.name)?.(event as EventOf<"step.completed">);
    else this.history.apply(event);
    if (event.type === "signal") this.waits.wake("signal", event.name);
    if (event.type === "child.stopped") this.waits.wake("child", event.name);
  }

  async #finish(how: ExecutionEnd): Promise<StopBody | undefined> {
    if (how === "parked") return void (await this.lifecycle.onEnd?.());
    // A failing run lets its other steps finish and keeps their results. A completed or expired run aborts them.
    const isOver = this.#expired || (how !== "released" && how.type === "run.completed");
    if (isOver && this.#attempts + this.children.size > 0) this.abort(new PawlError("RUN_ENDED", "The run has ended"));
    await this.#attemptsEnded();
    await Promise.all(Array.from(this.children, (child) => child.ended));
    if (this.lifecycle.onEnd) await this.lifecycle.onEnd();
    if (how !== "released" && (isOver || !this.signal.aborted) && (await this.#stop(how, isOver))) return how;
    this.#loseLease();
    await this.journal.flush();
    await this.group.store.write((tx) => release(tx, this.journal.position));
    return undefined;
  }

  /** Commits the run's outcome. Returns false if the lease was lost first. */
  #stop(event: StopBody, isOver: boolean): Promise<boolean> {
    if (event.data) event.data.reopen = [...new Set([...event.data.reopen, ...this.unseenFailures])];
    const cancels = this.#expired || (isOver && this.history.awaitingChild.size > 0);
    const clears = event.type === "run.completed" && this.signalWaits > 0;
    const committed = this.journal.commitFinal((tx, run) => endRun(tx, run, event, { cancels, clears }));
    if (event.type === "run.completed") this.onCompleting?.(event.value);
    return committed;
  }

  async #attemptsEnded(): Promise<void> {
    if (this.#attempts === 0) return;
    let grace: NodeJS.Timeout | undefined;
    const startGrace = (): void => {
      grace = setTimeout(() => this.#whenNoAttempts?.(), ABORT_GRACE_MS);
    };
    if (this.signal.aborted) startGrace();
    else this.signal.addEventListener("abort", startGrace);
    await new Promise<void>((resolve) => {
      this.#whenNoAttempts = resolve;
    });
    this.signal.removeEventListener("abort", startGrace);
    clearTimeout(grace);
  }
}
