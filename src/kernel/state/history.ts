import type { EventBody, EventOf, RunEvent } from "./events.ts";

export type StepResult = EventBody & { type: "step.completed" | "step.failed"; seq: number };

/** What the feed says of one step. */
export interface StepRecord {
  result?: StepResult;
  /** Attempts that have ended, ever. */
  attempts: number;
  /** Attempts that have failed since the step was last reopened. */
  failures: number;
  /** When its next attempt may start. */
  retryAt?: number;
  /** The wait that it has begun: a deadline, once set, outlives the process. */
  wait?: { until?: number };
  /** The run that it started. Every attempt continues the same one. */
  child?: string;
}

/** A run's feed, folded into what an execution needs in order to replay it. */
export class History {
  input: string | undefined;
  /** What each resume carried, oldest first. */
  readonly resumes: (string | undefined)[] = [];
  /** How many times the run has failed or been blocked. */
  stops = 0;
  readonly notes = new Set<string>();
  readonly #steps = new Map<string, StepRecord>();
  /** Signals that no wait has taken, by the number of their event. */
  readonly #signals = new Map<number, EventOf<"signal">>();
  #reopen: string[] = [];

  apply(event: RunEvent): void {
    switch (event.type) {
      case "run.created":
        this.input = event.value;
        break;
      case "run.failed":
      case "run.blocked":
        this.stops++;
        this.#reopen = event.data.reopen;
        break;
      case "run.resumed":
        this.resumes.push(event.value);
        this.#resume();
        break;
      case "signal":
        this.#signals.set(event.seq, event as EventOf<"signal">);
        break;
      case "note":
        this.notes.add(event.name);
        break;
      case "step.waiting":
        Object.assign(this.#record(event.name), { wait: event.data, child: event.data.child, retryAt: undefined });
        break;
      case "step.retrying":
        this.#endAttempt(event.name, event.data.attempt).retryAt = event.data.until;
        break;
      case "step.failed":
        this.#endAttempt(event.name, event.data.attempt).result = event;
        break;
      case "step.completed":
        this.#record(event.name).result = event;
        if (event.data.took !== undefined) this.#signals.delete(event.data.took);
        break;
    }
  }

  /** Hands a step its record, once, so that results do not stay in memory after their replay. */
  takeStep(name: string): StepRecord {
    const record = this.#record(name);
    this.#steps.delete(name);
    return record;
  }

  /** The oldest signal of this name that no wait has taken, unless it came after the deadline. */
  takeSignal(name: string, until = Number.POSITIVE_INFINITY): EventOf<"signal"> | undefined {
    for (const signal of this.#signals.values()) {
      if (signal.name !== name || signal.at > until) continue;
      this.#signals.delete(signal.seq);
      return signal;
    }
    return undefined;
  }

  #record(name: string): StepRecord {
    const record = this.#steps.get(name) ?? { attempts: 0, failures: 0 };
    this.#steps.set(name, record);
    return record;
  }

  #endAttempt(name: string, attempt: number): StepRecord {
    const record = this.#record(name);
    return Object.assign(record, {
      attempts: attempt,
      failures: record.failures + 1,
      wait: undefined,
      retryAt: undefined,
    });
  }

  /** Successes stand, and so do failures that the workflow caught and went past. */
  #resume(): void {
    for (const name of this.#reopen.splice(0)) Object.assign(this.#record(name), { result: undefined, failures: 0 });
    // A child may have been stopped along with this run. Beginning the wait again resumes it.
    for (const record of this.#steps.values()) if (record.child !== undefined) record.wait = undefined;
  }
}
