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

/** What `result` throws for a run that failed, is blocked or was canceled. */
export class RunError extends PawlError {
  override name = "RunError";
  readonly runId: string;
  readonly status: "failed" | "blocked" | "canceled";
  /** The error as it was stored. */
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

export interface RunInfo {
  id: string;
  workflow: string;
  version: string | null;
  status: RunStatus;
  queue: string | null;
  parent: string | null;
  createdAt: Date;
  updatedAt: Date;
}

export type Event = Pick<RunEvent, "seq" | "type" | "name" | "data"> & { at: Date; value: unknown };

/** One chunk of a step's stream. */
export interface Chunk<Value = unknown> {
  /** Its place in the stream, from 0. To go on after it, read from `offset + 1`. */
  offset: number;
  value: Value;
  /** The step began again after a failure or a crash, so the chunks before this one are of an attempt that was given up. */
  restarted: boolean;
}

export interface Handle<Output = unknown> {
  readonly id: string;
  /** Waits for as long as it takes, unless told otherwise. Giving up leaves the run as it is. */
  result(options?: { timeout?: Duration; signal?: AbortSignal }): Promise<Output>;
  status(): Promise<RunStatus>;
  /** The feed from its start, and then live until the run stops. */
  events(options?: { after?: number; follow?: boolean; signal?: AbortSignal }): AsyncIterable<Event>;
  /**
   * What the step of this name has written, and then what it writes, until it has a result or the run stops.
   *
   * @example for await (const { value, restarted } of handle.stream<string>("answer")) text = (restarted ? "" : text) + value;
   */
  stream<Value = unknown>(
    step: string,
    options?: { offset?: number; follow?: boolean; signal?: AbortSignal },
  ): AsyncIterable<Chunk<Value>>;
  signal(name: string, data?: unknown): Promise<void>;
  /** Covers the run's descendants, and aborts their steps. */
  cancel(): Promise<void>;
  /** Goes on from the steps that stopped the run. What succeeded stands. */
  resume(): Promise<void>;
}

export function infoOf(kernel: Kernel, run: Run): RunInfo {
  const { id, workflow, version, queue, parent } = run;
  const [createdAt, updatedAt] = [new Date(run.createdAt), new Date(run.updatedAt)];
  return { id, workflow, version, status: rowStatus(kernel, run), queue, parent, createdAt, updatedAt };
}

interface HandleOptions {
  /** Saves asking whether the run does. */
  exists: boolean;
  signals: Signals;
  /** Is told of the root, once that has been reopened. */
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
      // A child goes on when its parent does.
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
