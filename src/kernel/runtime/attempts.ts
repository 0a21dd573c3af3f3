import { formatDuration } from "../../base/duration.ts";
import { messageOf } from "../../base/errors.ts";
import { NonRetryableError, toFailure, WorkflowError } from "../state/errors.ts";
import { type EventBody, encode } from "../state/events.ts";
import type { StepResult } from "../state/history.ts";
import { retryDelay, toMs } from "../state/retry.ts";
import { addUsage, type Usage } from "../state/run.ts";
import type { Attempt, AttemptOptions, RunStepOptions } from "../workflow.ts";
import { never, type OpenStep } from "./open-step.ts";

export type AttemptOutcome = ({ value: string | undefined } | { error: unknown }) & { usage?: Usage };

/** Makes one attempt, and hands its outcome to `record` unless it was aborted. */
export type MakeAttempt = (
  attempt: number,
  record: (outcome: AttemptOutcome) => Promise<Recorded>,
) => Promise<Recorded>;

type Recorded = StepResult | (EventBody & { type: "step.retrying"; seq: number });

/** Tries until there is a result or the policy gives up. Each attempt's end is one commit. */
export async function runAttempts(
  step: OpenStep,
  options: AttemptOptions,
  makeAttempt: MakeAttempt,
): Promise<StepResult> {
  const { execution, name, record, facts } = step;

  function describe(outcome: AttemptOutcome): EventBody & { type: Recorded["type"] } {
    const data = { ...facts, attempt: ++record.attempts, usage: outcome.usage };
    if ("value" in outcome) return { type: "step.completed", name, data, value: outcome.value };
    const error = toFailure(outcome.error);
    const delay = retryDelay(options.retryPolicy ?? {}, ++record.failures, outcome.error);
    if (delay !== undefined)
      return { type: "step.retrying", name, data: { ...data, error, until: execution.group.clock.now() + delay } };
    execution.unseenFailures.add(name);
    return { type: "step.failed", name, data: { ...data, error } };
  }

  async function commit(outcome: AttemptOutcome): Promise<Recorded> {
    const event = describe(outcome);
    return { ...event, seq: await execution.journal.commit(event, { usage: outcome.usage }) };
  }

  for (let { retryAt } = record; ; ) {
    if (retryAt !== undefined) {
      const pause = execution.waits.open({ until: retryAt }).woken;
      await (options.duringBackoff?.(pause) ?? pause);
    }
    if (execution.isEnding) return never();
    const recorded = await makeAttempt(record.attempts + 1, commit);
    if (recorded.type !== "step.retrying") return recorded;
    retryAt = recorded.data.until;
  }
}

export function timeoutError(name: string, ms: number): WorkflowError {
  return new WorkflowError(`Step ${name} did not finish within ${formatDuration(ms)}`, { code: "TIMEOUT" });
}

export function runFunction(step: OpenStep, options: RunStepOptions, work: (attempt: Attempt) => unknown): MakeAttempt {
  const { execution, name, facts } = step;
  const timeoutMs = options.timeout === undefined ? undefined : toMs(options.timeout);

  async function call(attempt: number): Promise<AttemptOutcome> {
    let usage: Usage | undefined;
    const context: Attempt = {
      signal: execution.signal,
      attempt,
      idempotencyKey: `${execution.run.id}/${name}`,
      addUsage(more) {
        usage = addUsage(usage ?? {}, more);
      },
    };
    // A quick step ends before this is written, and so costs one event.
    const withdraw = execution.journal.mention({ type: "step.started", name, data: { ...facts, attempt } });
    try {
      const result = await (timeoutMs === undefined ? work(context) : withTimeout(step, timeoutMs, context, work));
      return { value: encodeResult(name, result), usage };
    } catch (error) {
      return { error, usage };
    } finally {
      if (!execution.signal.aborted) withdraw();
    }
  }

  return async (attempt, record) => {
    const release = options.admit && (await execution.group.busyWith(options.admit()));
    const leave = execution.beginAttempt();
    try {
      if (execution.isEnding) return never();
      const outcome = await call(attempt);
      return execution.signal.aborted ? never() : record(outcome);
    } finally {
      release?.();
      leave();
    }
  };
}

function encodeResult(name: string, result: unknown): string | undefined {
  try {
    return encode(result);
  } catch (error) {
    throw new NonRetryableError(`The result of step ${name} cannot be stored: ${messageOf(error)}`, {
      code: "RESULT_INVALID",
    });
  }
}

async function withTimeout(
  step: OpenStep,
  ms: number,
  context: Attempt,
  work: (attempt: Attempt) => unknown,
): Promise<unknown> {
  const { signal, group } = step.execution;
  const controller = new AbortController();
  const abort = (): void => controller.abort(signal.reason);
  signal.addEventListener("abort", abort);
  let cancelTimer = (): void => {};
  const expiry = new Promise<never>((_resolve, reject) => {
    cancelTimer = group.clock.after(ms, () => {
      const error = timeoutError(step.name, ms);
      reject(error);
      controller.abort(error);
    });
  });
  try {
    return await Promise.race([expiry, work({ ...context, signal: controller.signal })]);
  } finally {
    cancelTimer();
    signal.removeEventListener("abort", abort);
  }
}
