// What a durable function sees.
import type { Duration } from "../base/duration.ts";
import type { Json, JsonObject } from "../base/json.ts";
import type { RetryPolicy } from "./state/retry.ts";
import type { Usage } from "./state/run.ts";

/** A function that is run again from the top after each crash or pause, with its finished steps answered from the feed. */
export interface Workflow<Input = never, Output = unknown> {
  name: string;
  body(context: WorkflowContext<Input>): Promise<Output>;
}

export interface WorkflowContext<Input> {
  input: Input;
  step: StepApi;
  run: RunApi;
}

export interface RunApi {
  id: string;
  parent: string | null;
  /** What each resume carried, oldest first. */
  resumes: unknown[];
  /** How many times the run has failed or been blocked before. */
  stops: number;
  /** What the run and its descendants have used so far. It is not replayed. */
  usage(): Promise<Usage>;
  /** Adds a fact to the feed for those who watch. It costs no commit of its own, and a crash may lose the latest. */
  note(name: string, data: Json, value?: unknown): void;
  hasNote(name: string): boolean;
}

export interface StepOptions {
  /** The step's identity in its run. A repeated name is numbered. */
  name: string;
  /** What the result depends on. A replay that gives another key for a recorded step is `REPLAY_DIVERGED`. */
  key?: unknown;
  /** A few words that are shown with the step. */
  label?: string;
}

export interface AttemptOptions extends StepOptions {
  retryPolicy?: RetryPolicy;
  /** For each attempt. */
  timeout?: Duration;
  /** Wraps the pause before a retry, so that the caller can lend out what it holds meanwhile. */
  duringBackoff?(pause: Promise<unknown>): Promise<void>;
}

export interface RunStepOptions extends AttemptOptions {
  /**
   * Awaited before each attempt; the function that it gives is called when the attempt ends. What it throws is thrown
   * by the step, with nothing recorded and no attempt used.
   */
  admit?(): Promise<() => void>;
}

export interface ChildOptions extends Partial<AttemptOptions> {
  labels?: JsonObject;
}

export interface Attempt {
  /** Aborts on timeout, cancellation, shutdown and a lost lease. */
  signal: AbortSignal;
  /** From 1. An attempt that was cut short has the same number the next time. */
  attempt: number;
  /** The same for every attempt of this step in this run. */
  idempotencyKey: string;
  /** Commits with the attempt's result or failure. */
  addUsage(usage: Usage): void;
}

export interface StepApi {
  run<Output>(options: RunStepOptions, work: (attempt: Attempt) => Output | Promise<Output>): Promise<Output>;
  sleep(name: string, duration: Duration): Promise<void>;
  /** A signal that came earlier is kept for it. Null means that the timeout came first. */
  waitForSignal<Data>(options: { signal: string; name?: string; timeout?: Duration }): Promise<{ data: Data } | null>;
  /** A child is tried once unless the policy says otherwise. A retry resumes it; a timeout cancels it. */
  runWorkflow<Input, Output>(workflow: Workflow<Input, Output>, input: Input, options?: ChildOptions): Promise<Output>;
}
