import { type Duration, toMs } from "../base/duration.ts";
import { brand, PawlError } from "../base/errors.ts";
import {
  type Failure,
  fromFailure,
  isStopped,
  type Kernel,
  type Run,
  type RunEvent,
  type StopBody,
} from "../kernel/index.ts";
import { rowStatus } from "../views/inspect/status.ts";
import type { RunStatus } from "../views/types.ts";
import { checkKeys } from "./options.ts";
import type { Signals } from "./signals.ts";

/**
 * The error that `handle.result` and `pawl.run` throw for a run that failed, is blocked or was canceled.
 *
 * @example
 * try {
 *   await handle.result();
 * } catch (error) {
 *   if (error instanceof RunError && error.status === "blocked") notify(error.runId, error.message);
 *   else throw error;
 * }
 */
export class RunError extends PawlError {
  /** The name is `RunError`. */
  override name = "RunError";
  /** The id of the run that stopped. */
  readonly runId: string;
  /** The status with which the run stopped. */
  readonly status: "failed" | "blocked" | "canceled";
  /** The error that stopped the run, as it was stored. */
  readonly failure: Failure;

  constructor(runId: string, stop: StopBody) {
    const failure = stop.data?.error ?? { name: "Error", code: "CANCELED", message: `Run ${runId} was canceled` };
    const cause = failure.stack === undefined ? failure.cause && fromFailure(failure.cause) : fromFailure(failure);
    super(failure.code ?? "FAILED", failure.message, { hint: failure.hint, cause });
    this.runId = runId;
    this.status = stop.type.slice("run.".length) as RunError["status"];
    this.failure = failure;
  }
}

brand({ RunError });

/** A summary of a run, as `pawl.list` returns it. */
export interface RunInfo {
  /** The run's id, which `pawl.get` takes. */
  id: string;
  /** The name of the run's workflow. */
  workflow: string;
  /** The workflow version that the run was started with, or null if it has none. */
  version: string | null;
  /** The run's status when it was listed. */
  status: RunStatus;
  /** The queue that the run is on, or null if it has none. */
  queue: string | null;
  /** The id of the parent run, or null for a top-level run. */
  parent: string | null;
  /** When the run was stored. */
  createdAt: Date;
  /** When the run last changed. */
  updatedAt: Date;
}

/**
 * One entry in a run's history. `seq` numbers it from 1, and `name` names its step, signal or note. `value` is the
 * result or payload that it carries, and `data` has Pawl's own facts about it.
 */
export type Event = Pick<RunEvent, "seq" | "type" | "name" | "data"> & { at: Date; value: unknown };

/** One chunk of a step's stream. */
export interface Chunk<Value = unknown> {
  /** The chunk's position in the stream, from 0. To continue after it, read from `offset + 1`. */
  offset: number;
  /** The value that the step passed to `write`. */
  value: Value;
  /** True if the step began again after a failure or a crash. The earlier chunks are then from an abandoned attempt. */
  restarted: boolean;
}

/** A reference to one run, from `pawl.start` or `pawl.get`. It works in any process that has the database. */
export interface Handle<Output = unknown> {
  /** The run's id. Store it to get the handle again with `pawl.get`. */
  readonly id: string;
  /**
   * Waits until the run stops, and returns its output. It throws a `RunError` if the run did not complete. A timeout or
   * an abort ends only the wait, and leaves the run as it is.
   *
   * @example
   * const output = await handle.result({ timeout: "30s" });
   */
  result(options?: { timeout?: Duration; signal?: AbortSignal }): Promise<Output>;
  /** Returns the run's current status. */
  status(): Promise<RunStatus>;
  /**
   * Yields the run's stored events, and then new ones until the run stops. `after` skips the events up to that `seq`,
   * and `follow: false` ends with the stored ones.
   *
   * @example
   * for await (const { type, name } of handle.events()) console.log(type, name);
   */
  events(options?: { after?: number; follow?: boolean; signal?: AbortSignal }): AsyncIterable<Event>;
  /**
   * Yields the chunks that the named step has written, and then new ones, until it has a result or the run stops.
   *
   * @example
   * for await (const { value, restarted } of handle.stream<string>("answer")) text = (restarted ? "" : text) + value;
   */
  stream<Value = unknown>(
    step: string,
    options?: { offset?: number; follow?: boolean; signal?: AbortSignal },
  ): AsyncIterable<Chunk<Value>>;
  /** Sends a signal to the run. The signal is kept until the run waits for it. */
  signal(name: string, data?: unknown): Promise<void>;
  /** Cancels the run and its descendants, and aborts their steps in flight. */
  cancel(): Promise<void>;
  /** Continues a stopped run from the steps that stopped it. Steps that succeeded do not run again. */
  resume(): Promise<void>;
}

export function infoOf(kernel: Kernel, run: Run): RunInfo {
  const { id, workflow, version, queue, parent } = run;
  const [createdAt, updatedAt] = [new Date(run.createdAt), new Date(run.updatedAt)];
  return { id, workflow, version, status: rowStatus(kernel, run), queue, parent, createdAt, updatedAt };
}

interface HandleOptions {
  /** True if the run is known to exist, which saves a query. */
  exists: boolean;
  signals: Signals;
  /** This is called with the root run once that has been reopened. */
  resumed(root: Run): void;
}

export function createHandle<Output>(
  kernel: Kernel,
  id: string,
  { exists, signals, resumed }: HandleOptions,
): Handle<Output> {
  return {
    id,
    async result(options = {}) {
      checkKeys("result", options, ["timeout", "signal"]);
      const { timeout, signal } = options;
      if (!exists) await kernel.get(id);
      const stop = await (timeout === undefined
        ? kernel.stopped(id, signal)
        : stoppedWithin(kernel, id, timeout, signal));
      if (stop.type === "run.completed") return kernel.decode(stop.value) as Output;
      throw new RunError(id, stop);
    },
    status: async () => rowStatus(kernel, await kernel.get(id)),
    async *events({ after = 0, follow = true, signal } = {}) {
      if (!Number.isSafeInteger(after) || after < 0)
        throw new PawlError("OPTION_INVALID", "after must be the seq of an event, or 0");
      let seen = after;
      await kernel.get(id);
      for await (const { run } of kernel.follow(id, signal)) {
        for await (const page of kernel.events(id, { after: seen, values: true })) {
          for (const { at, value, ...event } of page) yield { ...event, at: new Date(at), value: kernel.decode(value) };
          seen += page.length;
        }
        if (!follow || isStopped(run.status)) return;
      }
    },
    async *stream(step, options = {}) {
      checkKeys("stream", options, ["offset", "follow", "signal"]);
      const { offset = 0, follow = true, signal } = options;
      if (!Number.isSafeInteger(offset) || offset < 0)
        throw new PawlError("OPTION_INVALID", "An offset must be a whole number from 0");
      for await (const page of kernel.stream(id, step, { offset, follow, signal }))
        for (const chunk of page) yield { ...chunk, value: kernel.decode(chunk.value) as never };
    },
    signal: (name, data) => signals.send(id, name, data),
    cancel: () => kernel.cancel(id),
    async resume() {
      // A child continues when its parent does, so the root is what is resumed.
      const root = await kernel.root(id);
      await kernel.released(root.id);
      await kernel.resume(root.id);
      resumed(root);
    },
  };
}

async function stoppedWithin(kernel: Kernel, id: string, timeout: Duration, signal?: AbortSignal): Promise<StopBody> {
  const late = new AbortController();
  const cancel = kernel.clock.after(toMs(timeout), () =>
    late.abort(new PawlError("TIMEOUT", `Run ${id} has no result after ${timeout}, and goes on`)),
  );
  return kernel.stopped(id, signal ? AbortSignal.any([signal, late.signal]) : late.signal).finally(cancel);
}
