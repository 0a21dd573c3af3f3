import type { EventBody, EventOf, Failure, RetryFacts, RunEvent, StepKind } from "./events.ts";

export type StepResult = EventBody & { type: "step.completed" | "step.failed"; seq: number };

/** The state of one step, as rebuilt from the feed. */
export interface StepRecord {
  result?: StepResult;
  /** The step's kind, according to its latest event. */
  kind?: StepKind;
  /** How many attempts have ended in total. */
  attempts: number;
  /** How many attempts have failed since the step was last reopened. */
  failures: number;
  /** How many of the latest attempts in a row ended in a pause. Those do not count as failures. */
  pauses: number;
  lastFailure?: Failure;
  /** When the next attempt may start. */
  retryAt?: number;
  /** For each service that has failed the step, when the step may use it again. */
  backoffs?: Record<string, number>;
  /** The wait in progress. Its deadline is stored, so a restart does not extend it. */
  wait?: { until?: number };
  /** The id of the child run that the step started. Every attempt continues the same child. */
  child?: string;
  /**
   * True if the run was resumed while the step waited for its child, so the outcome of that attempt is not recorded.
   */
  isOutcomeUnknown?: boolean;
}

type StepEvent = RunEvent & { type: `step.${string}` };

function kindShownBy({ type, data }: StepEvent): StepKind | undefined {
  if ("took" in data || ("signal" in data && data.signal)) return "waitForSignal";
  if (type !== "step.waiting" || "slot" in data) return undefined;
  return data.child ? "runWorkflow" : "sleep";
}

/** The kinds of step whose events look alike, and so must store their kind. */
export const STATED_KINDS: readonly StepKind[] = ["run", "transaction", "sendSignal"];

/**
 * Whether a step of this kind may use the record. A step with no result and no wait in progress may change its kind, so
 * that code can be corrected before a resume.
 */
export function fitsKind({ kind: recorded, result, wait }: StepRecord, kind: StepKind): boolean {
  if (!result && !wait) return true;
  return recorded === undefined ? STATED_KINDS.includes(kind) : recorded === kind;
}

/** Updates a step's record for an attempt that failed or paused. */
export function endAttempt(
  record: StepRecord,
  { attempt, error, paused, slot, until, isAdvisory }: { attempt: number; error: Failure } & Partial<RetryFacts>,
): StepRecord {
  if (isAdvisory) record.backoffs = { ...record.backoffs, [slot as string]: until as number };
  return Object.assign(record, {
    attempts: attempt,
    failures: record.failures + (paused ? 0 : 1),
    pauses: paused ? record.pauses + 1 : 0,
    lastFailure: error,
    wait: undefined,
    isOutcomeUnknown: false,
    retryAt: undefined,
  });
}

export function retryTimeOf({ until, slot }: RetryFacts): number | undefined {
  return slot === undefined ? until : undefined;
}

/** Whether the current attempt of the step's child is still in progress, or was only interrupted or blocked. */
export function isUnderWay({ child, wait, isOutcomeUnknown, lastFailure }: StepRecord): boolean {
  return child !== undefined && (wait !== undefined || isOutcomeUnknown === true || lastFailure?.blocked === true);
}

/** Clears a step's failure, so that it gets its full number of attempts again. */
export function reopenStep(record: StepRecord): void {
  Object.assign(record, { result: undefined, failures: 0 });
}

/** A run's feed, reduced to the state that an execution needs to replay it. */
export class History {
  input: string | undefined;
  /** The data that each resume carried, oldest first. */
  readonly resumes: (string | undefined)[] = [];
  /** The number of the latest resume's event. */
  resumedAt = 0;
  /** When the run was created, or last resumed. */
  openedAt = 0;
  /** How many times the run has failed or been blocked. */
  stops = 0;
  cancels = 0;
  readonly notes = new Set<string>();
  /** Whether each patch that the run has asked about applies to it. */
  readonly patches = new Map<string, boolean>();
  /** The steps whose child is not known to have stopped. A replay may complete without reaching them. */
  readonly awaitingChild = new Set<string>();
  /** The last error of each step that is to be tried again. */
  readonly retrying = new Map<string, Failure>();
  readonly #steps = new Map<string, StepRecord>();
  /** The signals that no wait has consumed, by event number. */
  readonly #signals = new Map<number, EventOf<"signal">>();
  #reopen: string[] = [];

  /** Whether the feed has a step that this replay has not reached. */
  get hasUnreplayedSteps(): boolean {
    return this.#steps.size > 0;
  }

  apply(event: RunEvent): void {
    if (event.type === "step.waiting" && event.data.child) this.awaitingChild.add(event.name);
    else if (event.type.startsWith("step.")) this.awaitingChild.delete(event.name as string);
    if (event.type.startsWith("step.")) this.#classify(event as StepEvent);
    this.trackRetries(event);
    switch (event.type) {
      case "run.created":
        this.input = event.value;
        this.openedAt = event.at;
        break;
      case "run.failed":
      case "run.blocked":
        this.stops++;
        this.#reopen = event.data.reopen;
        break;
      case "run.canceled":
        this.cancels++;
        break;
      case "run.resumed":
        this.resumes.push(event.value);
        this.resumedAt = event.seq;
        this.openedAt = event.at;
        this.#resume();
        break;
      case "signal":
        this.#signals.set(event.seq, event as EventOf<"signal">);
        break;
      case "patch":
        this.patches.set(event.name, event.data.applies);
        break;
      case "note":
        this.notes.add(event.name);
        break;
      case "step.waiting":
        Object.assign(this.#reopenedRecord(event.name), {
          wait: event.data,
          child: event.data.child,
          retryAt: undefined,
        });
        break;
      case "step.retrying":
        endAttempt(this.#reopenedRecord(event.name), event.data).retryAt = retryTimeOf(event.data);
        break;
      case "step.failed":
        endAttempt(this.#reopenedRecord(event.name), event.data).result = event;
        this.#signals.delete(event.data.took as number);
        break;
      case "step.completed":
        this.#record(event.name).result = event;
        this.#signals.delete(event.data.took as number);
        break;
    }
  }

  trackRetries(event: EventBody): void {
    if (event.type === "step.retrying") this.retrying.set(event.name, event.data.error);
    else if (event.type === "step.completed" || event.type === "step.failed") this.retrying.delete(event.name);
  }

  /** Removes and returns a step's record, so that results do not stay in memory after their replay. */
  takeStep(name: string): StepRecord {
    const record = this.#record(name);
    this.#steps.delete(name);
    return record;
  }

  /** Consumes the oldest unconsumed signal with this name, unless it came after the deadline. */
  takeSignal(name: string, until = Number.POSITIVE_INFINITY): EventOf<"signal"> | undefined {
    for (const signal of this.#signals.values()) {
      if (signal.name !== name || signal.at > until) continue;
      this.#signals.delete(signal.seq);
      return signal;
    }
    return undefined;
  }

  #record(name: string): StepRecord {
    const record = this.#steps.get(name) ?? { attempts: 0, failures: 0, pauses: 0 };
    this.#steps.set(name, record);
    return record;
  }

  #classify(event: StepEvent): void {
    const record = this.#record(event.name);
    record.kind = event.data.kind ?? kindShownBy(event) ?? record.kind;
  }

  /** Returns a step's record. An event that follows the step's failure means that the step was reopened. */
  #reopenedRecord(name: string): StepRecord {
    const record = this.#record(name);
    if (record.result) reopenStep(record);
    return record;
  }

  /** Reopens the failures that stopped the run. Successes stay, and so do failures that the workflow caught. */
  #resume(): void {
    for (const name of this.#reopen.splice(0)) reopenStep(this.#record(name));
    // A child may have been stopped along with this run. Beginning the wait again resumes it.
    for (const record of this.#steps.values()) {
      record.backoffs = undefined;
      if (record.child !== undefined && record.wait) Object.assign(record, { wait: undefined, isOutcomeUnknown: true });
    }
  }
}
