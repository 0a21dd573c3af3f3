import { formatDuration, toMs } from "../../base/duration.ts";
import { NonRetryableError, WorkflowError } from "../state/errors.ts";
import { addUsage, type Usage } from "../state/run.ts";
import type { Attempt, RunStepOptions } from "../workflow.ts";
import type { AttemptOutcome, MakeAttempt } from "./attempts.ts";
import { encodeResult, type OpenStep, runAndRecordStart } from "./open-step.ts";
import { StreamWriter } from "./stream-writer.ts";

type StepFunction = (attempt: Attempt) => unknown;

/** An attempt that calls a function. */
export function runFunction(step: OpenStep, options: RunStepOptions, work: StepFunction): MakeAttempt {
  const { execution, name, record } = step;
  const timeoutMs = options.timeout === undefined ? undefined : toMs(options.timeout);

  async function call(attempt: number): Promise<AttemptOutcome> {
    let usage: Usage | undefined;
    const { clock } = execution.group;
    const began = clock.now();
    const took = (): number | undefined => Math.max(0, clock.now() - began) || undefined;
    const stream = new StreamWriter(step);
    const context: Attempt = {
      signal: execution.signal,
      attempt,
      lastFailure: record.lastFailure,
      pauses: record.pauses,
      idempotencyKey: `${execution.run.id}/${name}`,
      addUsage(more) {
        usage = addUsage(usage ?? {}, checkUsage(more));
      },
      write: (chunk) => stream.write(chunk),
      leaseLeft: () => execution.group.renewal.left,
    };
    try {
      const result = await (timeoutMs === undefined ? work(context) : withTimeout(step, timeoutMs, context, work));
      if (stream.refusal) throw stream.refusal;
      return { value: encodeResult(step, result), usage, ms: took() };
    } catch (error) {
      return { error, usage, ms: took() };
    } finally {
      stream.isClosed = true;
    }
  }

  return async (attempt, commit) => {
    const leave = execution.beginAttempt();
    try {
      const outcome = await runAndRecordStart(step, attempt, () => call(attempt));
      return outcome && { recorded: commit(outcome) };
    } finally {
      leave();
    }
  };
}

/** Drops missing amounts, which APIs often leave out, and refuses non-numbers, which would corrupt the run's total. */
function checkUsage(usage: Usage): Usage {
  const given = Object.entries(usage).filter(([, amount]) => amount !== undefined && amount !== null);
  const bad = given.find(([, amount]) => !Number.isFinite(amount));
  if (!bad) return Object.fromEntries(given);
  throw new NonRetryableError(`The ${bad[0]} of addUsage must be a number`, { code: "OPTION_INVALID" });
}

export function timeoutError(what: string, ms: number): WorkflowError {
  return new WorkflowError(`${what} did not finish within ${formatDuration(ms)}`, { code: "TIMEOUT" });
}

async function withTimeout(step: OpenStep, ms: number, context: Attempt, work: StepFunction): Promise<unknown> {
  const { signal, group } = step.execution;
  const controller = new AbortController();
  const abort = (): void => controller.abort(signal.reason);
  signal.addEventListener("abort", abort);
  let cancelTimer = (): void => {};
  const expiry = new Promise<never>((_resolve, reject) => {
    cancelTimer = group.clock.after(ms, () => {
      const error = timeoutError(`Step ${step.name}`, ms);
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
