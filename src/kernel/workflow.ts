// What a durable function sees. A member that is tagged as internal serves the interpreter, and is left out of the
// package's types.
import type { Duration } from "../base/duration.ts";
import type { Json, JsonObject } from "../base/json.ts";
import type { Failure } from "./state/events.ts";
import type { RetryPolicy } from "./state/retry.ts";
import type { Usage } from "./state/run.ts";
import type { StandardSchema } from "./state/standard-schema.ts";

/** All that is needed to start a workflow. `Given` is what callers pass, and `Input` what the schema makes of it. */
export interface WorkflowSpec<Input = unknown, Output = unknown, Given = Input> {
  readonly name: string;
  /** A worker claims a run only if it knows this very version. */
  readonly version?: string | undefined;
  readonly schema?: StandardSchema<Given, Input> | undefined;
  /** @internal Makes what is stored as a run starts, in place of the schema. */
  prepare?(given: Given): Promise<Prepared>;
  /** Never set: it carries the types. */
  readonly types?: { given: Given; output: Output };
}

export interface Prepared {
  input: unknown;
  labels?: JsonObject;
  /** Texts that the run reads back with `run.blob`. */
  blobs?: string[];
}

/** A function that is run again from the top after each crash or pause, with its finished steps answered from the feed. */
export interface Workflow<Input = unknown, Output = unknown, Given = Input> extends WorkflowSpec<Input, Output, Given> {
  body(context: WorkflowContext<Input>): Output | Promise<Output>;
}

/** For a workflow that keeps state of its own outside the database, as the interpreter does with a folder. */
export interface Lifecycle {
  /** Does work that is no step, while the run can neither park nor end. It never settles once the run is ending. */
  busyWith<Result>(work: (signal: AbortSignal) => Promise<Result>): Promise<Result>;
  /** Is called whenever the run and the children beside it are only waiting. */
  onIdle?: () => void;
  /** Is awaited when this process has finished with the run, for whatever reason. It must not reject. */
  onEnd?: () => Promise<void>;
}

export interface WorkflowContext<Input> {
  input: Input;
  step: StepApi;
  run: RunApi;
  version: string | null;
}

export interface RunApi {
  id: string;
  workflowName: string;
  createdAt: Date;
  startedAt: Date;
  parent: string | null;
  queue: string | null;
  /** @internal Other machines may use the database, and so take the run over. */
  isDatabaseShared: boolean;
  /** @internal What each resume carried, oldest first. */
  resumes: unknown[];
  /** How many times the run has failed or been blocked before. */
  stops: number;
  /** @internal How many times it has been canceled before. */
  cancels: number;
  /** @internal When the run was created, or last resumed, by the database's clock. */
  openedAt: number;
  /** What the run and its descendants have used so far. It is not replayed. */
  usage(): Promise<Usage>;
  /**
   * Whether this run takes the new side of a change to the workflow's code. It is false for a run that had gone past this
   * point before the change, and the answer for a name never changes within a run.
   *
   * @example if (run.patched("fraud check")) await step.run({ name: "check" }, check);
   */
  patched(name: string): boolean;
  /** Adds a fact to the feed for those who watch. It costs no commit of its own, and a crash may lose the latest. */
  note(name: string, data: Json, value?: unknown): void;
  hasNote(name: string): boolean;
  /** Stores text once for many runs to read, and gives its SHA-256. */
  keep(text: string): Promise<string>;
  blob(hash: string): Promise<string | undefined>;
  /** @internal */
  lifecycle: Lifecycle;
}

export interface StepOptions {
  /** The step's identity in its run. A repeated name is numbered. */
  name: string;
  /** What the result depends on. A replay that gives another key for a recorded step is `REPLAY_DIVERGED`. */
  key?: unknown;
  /** A few words that are shown with the step. */
  label?: string;
  /** @internal A few small facts that are stored with each of the step's events, for those who read the feed. */
  meta?: JsonObject;
}

/** @internal An outside service that can do a step's work. */
export interface Service {
  /** Caps the attempts in flight on it. */
  slot: { name: string; limit?: number };
  /** The name under which it is paused, for every run that uses the same name. */
  account: string;
}

export interface AttemptOptions extends StepOptions {
  retryPolicy?: RetryPolicy;
  /** Shared by name with every run in the database: at most `limit` attempts at once, and none during a pause. */
  slot?: { name: string; limit?: number };
  /** @internal In place of `slot`: each attempt goes to the first of these that is not paused. */
  services?: {
    list(): Service[];
    /** A pause that began before this time holds nothing back. An attempt that succeeds in spite of it ends it for all. */
    since: number;
    /**
     * What this `PauseError` means for other steps. True holds them for as long as this one, and false not at all. A
     * number is for how many milliseconds they are to prefer another service, if they have one that is not paused.
     */
    isPausedBy(failure: Failure): boolean | number;
  };
  /**
   * @internal
   * Says that the workflow never goes past this failure. Then any later resume opens it again, even one of a run that was
   * interrupted before it could stop.
   */
  stopsRun?(error: unknown): boolean;
  /** @internal Wraps the pause before a retry, so that the caller can lend out what it holds meanwhile. */
  duringBackoff?(pause: Promise<unknown>, failure: Failure | undefined): Promise<void>;
  /**
   * @internal
   * Awaited before each attempt; the function that it gives is called when the attempt ends or is called off. What it
   * throws is thrown by the step, with nothing recorded and no attempt used. An attempt that `isUnderWay` is a child which
   * an earlier execution started, and which has not failed since. Its `usage` has been added. With `askAgain` the step
   * holds nothing until that promise resolves.
   */
  admit?(attempt: Applicant): Promise<(() => void) | { askAgain: Promise<void> }>;
}

/** @internal An attempt that asks to start. */
export interface Applicant {
  attempt: number;
  /** Which of the step's `services` it is for. */
  service: number;
  isUnderWay: boolean;
  /** Its child has not been heard to stop, and may be working at this moment. */
  isOut: boolean;
  /** What the step's child has used, as of the last `run.usage()`. */
  childUsage(): Usage;
}

export interface RunStepOptions extends AttemptOptions {
  /** For each attempt. */
  timeout?: Duration;
}

export interface MapOptions extends RunStepOptions {
  /** How many items are open at once. Default 16. */
  concurrency?: number;
}

export interface ChildOptions extends Partial<Omit<AttemptOptions, "slot" | "services">> {
  timeout?: Duration | Date;
  /** @internal */
  labels?: JsonObject;
  /** Hands the child to the workers of this queue. Without it the child runs beside its parent. */
  queue?: string;
  /** @internal Added to the parent's own as each attempt starts, so that a replay counts the children that are still out. */
  usage?: Usage;
  /** @internal Gives what a later attempt adds to the child's `run.resumes`. */
  resumeWith?(): unknown;
}

export interface SignalOptions<Data> {
  signal: string;
  /** Of the step. Default: the signal's. */
  name?: string;
  /** @internal */
  meta?: StepOptions["meta"];
  timeout?: Duration | Date;
  /** A signal that does not fit fails the step. */
  schema?: StandardSchema<unknown, Data>;
}

export interface Attempt {
  /** Aborts on timeout, cancellation, shutdown and a lost lease. */
  signal: AbortSignal;
  /** From 1. An attempt that was cut short has the same number the next time. */
  attempt: number;
  /** How the attempt before this one ended. */
  lastFailure: Failure | undefined;
  /** @internal How many attempts in a row, just before this one, threw a `PauseError`. */
  pauses: number;
  /** The same for every attempt of this step in this run. */
  idempotencyKey: string;
  /** Commits with the attempt's result or failure. */
  addUsage(usage: Usage): void;
  /**
   * Adds a chunk to this step's stream, which any process can read with `handle.stream`. It resolves when the chunk is
   * durable, and need not be awaited: chunks keep their order, and are stored no later than the attempt's result.
   *
   * @example for await (const token of model) write(token);
   */
  write(chunk: unknown): Promise<void>;
  /** @internal For how many more milliseconds no other process can take the run, unless this one dies. */
  leaseLeft(): number;
}

type Awaitable<Value> = Value | Promise<Value>;

/** A result of undefined is stored as null. */
// biome-ignore lint/suspicious/noConfusingVoidType: work that returns nothing stays void
type Stored<Output> = [Output] extends [undefined | void]
  ? Output
  : undefined extends Output
    ? unknown extends Output
      ? Output
      : NonNullable<Output> | null
    : Output;

export interface StepApi {
  run<Output extends NonNullable<unknown> | null>(
    options: RunStepOptions,
    work: (attempt: Attempt) => Awaitable<Output>,
  ): Promise<Output>;
  run<Output>(options: RunStepOptions, work: (attempt: Attempt) => Awaitable<Output>): Promise<Stored<Output>>;
  /** A step for each item, in a sliding window. After a failure no item starts, and those in flight are kept. */
  map<Item, Output>(
    options: MapOptions,
    items: Iterable<Item>,
    work: (item: Item, attempt: Attempt & { index: number }) => Awaitable<Output>,
  ): Promise<Stored<Output>[]>;
  /** What `work` writes through the connection commits together with the step's record, or not at all. */
  // biome-ignore lint/suspicious/noExplicitAny: it is the host's handle or a client of its pool, which only the host can name
  transaction<Output, Connection = any>(
    options: string | Pick<AttemptOptions, "name" | "key" | "label" | "retryPolicy">,
    work: (connection: Connection) => Awaitable<Output>,
  ): Promise<Stored<Output>>;
  /** Waits without holding a process. A time that has passed, or a negative duration, is over at once. */
  sleep(name: string, duration: Duration | Date): Promise<void>;
  /** @internal */
  sleep(name: string | Pick<StepOptions, "name" | "meta">, duration: Duration | Date): Promise<void>;
  /** A signal that came earlier is kept for it. Null means that the timeout came first. */
  waitForSignal<Data>(options: SignalOptions<Data>): Promise<{ data: Data } | null>;
  /** To every run that is waiting for that signal now. */
  sendSignal(options: { signal: string; name?: string; data?: unknown }): Promise<{ workflowRunIds: string[] }>;
  /** A child is tried once unless the policy says otherwise. A retry resumes it; a timeout cancels it. */
  runWorkflow<Input, Output, Given>(
    workflow: Workflow<Input, Output, Given> | WorkflowSpec<Input, Output, Given>,
    input?: NoInfer<Given>,
    options?: ChildOptions,
  ): Promise<Output>;
}

export function isWorkflow(value: unknown): value is Workflow {
  const { name, body } = Object(value);
  return typeof name === "string" && typeof body === "function";
}
