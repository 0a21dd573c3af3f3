// The API that a workflow function sees. Members that are tagged as internal serve the interpreter, and are left out of
// the package's types.
import type { Duration } from "../base/duration.ts";
import type { Json, JsonObject } from "../base/json.ts";
import type { Failure } from "./state/events.ts";
import type { RetryPolicy } from "./state/retry.ts";
import type { Usage } from "./state/run.ts";
import type { StandardSchema } from "./state/standard-schema.ts";

/**
 * The name, version and schema of a workflow, which is all that a process needs in order to start it. `Given` is the
 * type that callers pass, and `Input` is the type that the schema turns it into.
 */
export interface WorkflowSpec<Input = unknown, Output = unknown, Given = Input> {
  /** The name under which runs are stored and workers find the code. */
  readonly name: string;
  /** A worker claims a run only if it knows exactly this version. */
  readonly version?: string | undefined;
  /** Validates the input when a run starts. Invalid input is refused, and no run is stored. */
  readonly schema?: StandardSchema<Given, Input> | undefined;
  /** @internal Replaces the schema, and returns what is stored when a run starts. */
  prepare?(given: Given): Promise<Prepared>;
  /** This property is never set. It only carries the types. */
  readonly types?: { given: Given; output: Output };
}

export interface Prepared {
  input: unknown;
  labels?: JsonObject;
  /** Texts that the run reads back with `run.blob`. */
  blobs?: string[];
}

/**
 * A durable function. After a crash or a long wait it runs again from the top, and each finished step returns its
 * stored result. Code outside steps may therefore run many times, so keep side effects inside steps.
 */
export interface Workflow<Input = unknown, Output = unknown, Given = Input> extends WorkflowSpec<Input, Output, Given> {
  /** The workflow's function. Its return value becomes the run's output. */
  body(context: WorkflowContext<Input>): Output | Promise<Output>;
}

/** Hooks for a workflow that keeps state outside the database, as the interpreter does with a folder. */
export interface Lifecycle {
  /** Does work outside any step, while the run can neither park nor end. It never settles once the run is ending. */
  busyWith<Result>(work: (signal: AbortSignal) => Promise<Result>): Promise<Result>;
  /** The kernel calls this whenever the run and the children in its group are only waiting. */
  onIdle?: () => void;
  /** The kernel awaits this when this process has finished with the run, for any reason. It must not reject. */
  onEnd?: () => Promise<void>;
}

/** The argument that a workflow's function receives. */
export interface WorkflowContext<Input> {
  /** The run's input, after the workflow's schema has validated it. */
  input: Input;
  /** Makes durable steps, whose results are stored and reused on replay. */
  step: StepApi;
  /** Describes this run, and stores notes and texts with it. */
  run: RunApi;
  /** The workflow version that the run was started with, or null if it has none. */
  version: string | null;
}

/** The `run` that a workflow receives. It describes the current run, and stores data that is not a step's result. */
export interface RunApi {
  /** The run's id, which is the same on every replay. */
  id: string;
  /** The name of the run's workflow. */
  workflowName: string;
  /** When the run was stored. */
  createdAt: Date;
  /** When a process first began to execute the run. */
  startedAt: Date;
  /** The id of the parent run, or null for a top-level run. */
  parent: string | null;
  /** The queue that the run is on, or null if it has none. */
  queue: string | null;
  /** @internal Whether other machines may use the database, and so take the run over. */
  isDatabaseShared: boolean;
  /** @internal The data that each resume carried, oldest first. */
  resumes: unknown[];
  /** How many times the run has failed or been blocked before. */
  stops: number;
  /** @internal How many times it has been canceled before. */
  cancels: number;
  /** @internal When the run was created, or last resumed, by the database's clock. */
  openedAt: number;
  /** Returns the usage of the run and its descendants so far. It is read afresh each time, so a replay may see more. */
  usage(): Promise<Usage>;
  /**
   * Returns whether this run takes the new side of a change to the workflow's code. It is false for a run that passed
   * this point before the change. The answer for a name never changes within a run.
   *
   * @example
   * if (run.patched("fraud check")) await step.run({ name: "check" }, check);
   */
  patched(name: string): boolean;
  /**
   * Adds a note to the run's events for observers to read. It is stored with the next commit, so a crash may lose the
   * latest notes. A replay adds it again, unless the code checks `hasNote`.
   *
   * @example
   * if (!run.hasNote("plan")) run.note("plan", { files: files.length });
   */
  note(name: string, data: Json, value?: unknown): void;
  /** Returns whether the run already has a note with this name. */
  hasNote(name: string): boolean;
  /** Stores a text and returns its SHA-256. Runs can then share the text by passing the hash to `blob`. */
  keep(text: string): Promise<string>;
  /** Returns the text that `keep` stored under this hash, or undefined if there is none. */
  blob(hash: string): Promise<string | undefined>;
  /** @internal */
  lifecycle: Lifecycle;
}

/** The options that identify a step. */
export interface StepOptions {
  /** The name that identifies the step in its run. A repeated name gets a number appended. */
  name: string;
  /**
   * The inputs that the result depends on. If a replay gives a recorded step another key, the run fails with
   * `REPLAY_DIVERGED`.
   */
  key?: unknown;
  /** A few words that are shown with the step. */
  label?: string;
  /** @internal A few small facts that are stored with each of the step's events, for readers of the feed. */
  meta?: JsonObject;
}

/** @internal An outside service that can do a step's work. */
export interface Service {
  /** The slot that limits the attempts in flight on the service. */
  slot: { name: string; limit?: number };
  /** The name under which the service is paused, for every run that uses the same name. */
  account: string;
}

/** The options of a step that can fail and be retried. */
export interface AttemptOptions extends StepOptions {
  /** Decides how the step is retried. By default it gets 3 attempts. */
  retryPolicy?: RetryPolicy;
  /**
   * A limit that is shared by name with every run in the database. At most `limit` attempts run at once, and none while
   * a `PauseError` has paused the slot.
   */
  slot?: { name: string; limit?: number };
  /** @internal Replaces `slot`. Each attempt goes to the first of these services that is not paused. */
  services?: {
    list(): Service[];
    /**
     * A pause that began before this time is ignored. An attempt that succeeds in spite of it lifts it for all runs.
     */
    since: number;
    /**
     * Decides how a `PauseError` affects other steps. True pauses them for as long as this step, and false leaves them
     * alone. A number is for how many milliseconds they should prefer another service that is not paused.
     */
    isPausedBy(failure: Failure): boolean | number;
  };
  /**
   * @internal
   *
   * Returns true if the workflow never continues past this failure. Any later resume then reopens the step, even if the
   * run was interrupted before it could stop.
   */
  stopsRun?(error: unknown): boolean;
  /** @internal Wraps the pause before a retry, so that the caller can lend out what it holds meanwhile. */
  duringBackoff?(pause: Promise<unknown>, failure: Failure | undefined): Promise<void>;
  /**
   * @internal
   *
   * The kernel awaits this before each attempt, and calls the returned function when the attempt ends or is abandoned.
   * If this throws, the step throws the same error, records nothing and uses no attempt. If it returns `askAgain`, the
   * step holds nothing until that promise resolves.
   */
  admit?(attempt: AdmissionRequest): Promise<(() => void) | { askAgain: Promise<void> }>;
}

/** @internal A request for permission to start an attempt. */
export interface AdmissionRequest {
  attempt: number;
  /** The index in `services` of the service that the attempt would use. */
  service: number;
  /**
   * Whether an earlier execution started the step's child, which has not failed since. Its `usage` is already counted.
   */
  isUnderWay: boolean;
  /** Whether the step's child is not known to have stopped, and so may be running right now. */
  mayBeRunning: boolean;
  /** Returns the usage of the step's child, as of the last `run.usage()`. */
  childUsage(): Usage;
}

/** The options of `step.run`. */
export interface RunStepOptions extends AttemptOptions {
  /**
   * The time limit for each attempt. When it passes, the attempt's signal aborts and the attempt fails with `TIMEOUT`.
   */
  timeout?: Duration;
}

/** The options of `step.map`. The retry policy and the timeout apply to each item. */
export interface MapOptions extends RunStepOptions {
  /** How many items are in progress at once. The default is 16. */
  concurrency?: number;
}

/** The options of `step.runWorkflow`. */
export interface ChildOptions extends Partial<Omit<AttemptOptions, "slot" | "services">> {
  /**
   * How long to wait for the child, or until when. After that the child is canceled and the attempt fails with
   * `TIMEOUT`.
   */
  timeout?: Duration | Date;
  /** @internal */
  labels?: JsonObject;
  /**
   * Hands the child to the workers of this queue. By default the child runs in its parent's process, if that has its
   * code.
   */
  queue?: string;
  /**
   * @internal Usage that is added to the parent as each attempt starts, so that a replay counts the children that are
   * still running.
   */
  usage?: Usage;
  /** @internal Returns the data that a later attempt adds to the child's `run.resumes`. */
  resumeWith?(): unknown;
}

/** The options of `step.waitForSignal`. */
export interface SignalOptions<Data> {
  /** The name of the signal to wait for. */
  signal: string;
  /** The name of the step. The default is the signal's name. */
  name?: string;
  /** @internal */
  meta?: StepOptions["meta"];
  /** How long to wait, or until when. By default there is no limit. */
  timeout?: Duration | Date;
  /** Validates the signal's data. Invalid data fails the step. */
  schema?: StandardSchema<unknown, Data>;
}

/**
 * The argument that a step's function receives on each attempt.
 *
 * @example
 * await step.run({ name: "charge" }, ({ signal, idempotencyKey }) => charge(order, { signal, idempotencyKey }));
 */
export interface Attempt {
  /** Aborts on timeout, cancellation, shutdown or a lost lease. Pass it to whatever the step awaits. */
  signal: AbortSignal;
  /**
   * The attempt's number, counting from 1. An attempt that a crash or abort interrupted is repeated with the same
   * number.
   */
  attempt: number;
  /** The error of the previous attempt, or undefined on the first. */
  lastFailure: Failure | undefined;
  /** @internal How many attempts in a row, just before this one, threw a `PauseError`. */
  pauses: number;
  /**
   * A key that is the same for every attempt of this step in this run. Send it to a service so that a retry is not
   * applied twice.
   */
  idempotencyKey: string;
  /**
   * Adds amounts, such as tokens or dollars, to the run's usage. They are stored with the attempt's result or failure.
   */
  addUsage(usage: Usage): void;
  /**
   * Adds a chunk to this step's stream, which any process can read with `handle.stream`. It resolves when the chunk is
   * durable. It need not be awaited, since chunks keep their order and are stored no later than the attempt's result.
   *
   * @example
   * for await (const token of model) write(token);
   */
  write(chunk: unknown): Promise<void>;
  /** @internal Returns for how many more milliseconds no other process can take the run, unless this process dies. */
  leaseLeft(): number;
}

/** A value, or a promise of one. */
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

/**
 * The `step` that a workflow receives. Each method makes a durable step, whose result is stored before its promise
 * resolves. On replay, a finished step returns that result and does not run again.
 */
export interface StepApi {
  /**
   * Runs a function as a step and stores its result. If the function throws, it is retried as the retry policy says,
   * and after the last attempt the step throws a `StepError`. A crash during the function makes it run again.
   *
   * @example
   * const user = await step.run({ name: "load user", timeout: "10s" }, ({ signal }) => loadUser(input.id, signal));
   */
  run<Output extends NonNullable<unknown> | null>(
    options: RunStepOptions,
    work: (attempt: Attempt) => Awaitable<Output>,
  ): Promise<Output>;
  /** Runs a function as a step and stores its result. A result of undefined is stored as null. */
  run<Output>(options: RunStepOptions, work: (attempt: Attempt) => Awaitable<Output>): Promise<Stored<Output>>;
  /**
   * Runs one step for each item, `concurrency` at a time, and returns the results in the order of the items. After an
   * item fails no more items start, but those in flight finish and keep their results.
   *
   * @example
   * const pages = await step.map({ name: "fetch", concurrency: 4 }, urls, (url) => download(url));
   */
  map<Item, Output>(
    options: MapOptions,
    items: Iterable<Item>,
    work: (item: Item, attempt: Attempt & { index: number }) => Awaitable<Output>,
  ): Promise<Stored<Output>[]>;
  /**
   * Runs `work` in a transaction on Pawl's own database. Its writes commit together with the step's result, so they
   * happen exactly once. On SQLite, `work` cannot await timers or I/O.
   *
   * @example
   * await step.transaction("credit", async (client) => {
   *   await client.query("UPDATE accounts SET balance = balance + $1 WHERE id = $2", [amount, id]);
   * });
   */
  // biome-ignore lint/suspicious/noExplicitAny: it is the application's handle or a client of its pool, whose type only the application knows
  transaction<Output, Connection = any>(
    options: string | Pick<AttemptOptions, "name" | "key" | "label" | "retryPolicy">,
    work: (connection: Connection) => Awaitable<Output>,
  ): Promise<Stored<Output>>;
  /**
   * Waits for a duration or until a date, without holding a process. A restart does not extend the wait. A past date or
   * a negative duration ends it at once.
   *
   * @example
   * await step.sleep("trial period", "14d");
   */
  sleep(name: string, duration: Duration | Date): Promise<void>;
  /** @internal */
  sleep(name: string | Pick<StepOptions, "name" | "meta">, duration: Duration | Date): Promise<void>;
  /**
   * Waits for a signal and returns its data, or returns null if the timeout comes first. A signal that was sent to this
   * run before the wait began is not lost.
   *
   * @example
   * const approval = await step.waitForSignal({ signal: "approved", timeout: "2d" });
   * if (approval === null) return "expired";
   */
  waitForSignal<Data>(options: SignalOptions<Data>): Promise<{ data: Data } | null>;
  /** Sends a signal to every run that is waiting for it now, and returns their ids. A replay does not send it again. */
  sendSignal(options: { signal: string; name?: string; data?: unknown }): Promise<{ workflowRunIds: string[] }>;
  /**
   * Runs another workflow as a child and returns its output. The child gets one attempt unless the retry policy says
   * otherwise. A retry resumes the same child, and a timeout cancels it.
   *
   * @example
   * const receipt = await step.runWorkflow(charge, { order: input.order });
   */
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
