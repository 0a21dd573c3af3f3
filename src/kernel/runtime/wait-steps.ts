// The steps that only wait: for a time, or for a signal.
import type { Duration } from "../../base/duration.ts";
import { toFailure } from "../state/errors.ts";
import type { EventBody, EventOf } from "../state/events.ts";
import type { StepResult } from "../state/history.ts";
import { toTime } from "../state/retry.ts";
import { addWait, removeWait } from "../state/signals.ts";
import { validate } from "../state/standard-schema.ts";
import type { SignalOptions } from "../workflow.ts";
import type { ExtraWrite, WaitEnd } from "./journal.ts";
import { never } from "./never.ts";
import { encodeResult, type OpenStep } from "./open-step.ts";

type Result = EventBody & { type: "step.completed" | "step.failed" };

export async function sleep(step: OpenStep, duration: Duration | Date): Promise<StepResult> {
  const until = (await begin(step, duration)) as number;
  await step.execution.waits.open({ until }).woken;
  return end(step, { type: "step.completed", name: step.name, data: {} }, [until, Number.MAX_SAFE_INTEGER]);
}

export async function receive(step: OpenStep, options: SignalOptions<unknown>): Promise<StepResult> {
  const { execution, name, record } = step;
  const { history, waits, journal, run } = execution;
  const { signal: wanted, timeout } = options;
  let until = record.wait?.until;
  let signal = history.takeSignal(wanted, until);
  const isIndexed = !signal || record.wait !== undefined;
  execution.signalWaits++;
  if (!signal) {
    until = await begin(step, timeout, wanted);
    signal = history.takeSignal(wanted, until);
  }
  for (let late = false; !signal && !late; signal = history.takeSignal(wanted, until)) {
    // Signals sent before the claim were loaded with the feed, so a deadline that passed before then needs no flush.
    const isOver = Number(until) <= run.updatedAt;
    late = !(await waits.open({ signal: wanted, until }).woken);
    // A signal that was stored in time counts, even if no poll has fetched it yet.
    if (late && !isOver) await journal.flush();
  }
  execution.signalWaits--;
  const result: Result = signal ? await accept(step, signal, options) : { type: "step.completed", name, data: {} };
  const endedAt: WaitEnd = signal ? [signal.at, signal.seq] : [until as number, Number.MAX_SAFE_INTEGER];
  return end(step, result, endedAt, isIndexed ? (tx) => removeWait(tx, run.id, name) : undefined);
}

/** Validates a signal. An invalid signal is still consumed, so that a resume waits for another. */
async function accept(step: OpenStep, signal: EventOf<"signal">, { schema }: SignalOptions<unknown>): Promise<Result> {
  const { name, execution } = step;
  const took = signal.seq;
  if (!schema) return { type: "step.completed", name, data: { took }, value: signal.value };
  try {
    const data = execution.group.context.values.decode(signal.value);
    const checked = await execution.group.busyWith(validate(schema, data, `The signal ${signal.name}`));
    return { type: "step.completed", name, data: { took }, value: encodeResult(step, checked) };
  } catch (error) {
    return { type: "step.failed", name, data: { took, attempt: 1, error: toFailure(error) } };
  }
}

/** Records the deadline the first time, so that a replay does not start the wait over. */
async function begin(
  { execution, name, record }: OpenStep,
  limit: Duration | Date | undefined,
  signal?: string,
): Promise<number | undefined> {
  if (record.wait) return record.wait.until;
  const until = limit === undefined ? undefined : toTime(limit, execution.group.clock.now());
  const also: ExtraWrite | undefined =
    signal === undefined
      ? undefined
      : (tx) => addWait(tx, { run: execution.run.id, step: name, signal, until: until ?? null });
  await execution.journal.commit({ type: "step.waiting", name, data: { until, signal } }, { also });
  return until;
}

async function end({ execution }: OpenStep, result: Result, endedAt: WaitEnd, also?: ExtraWrite): Promise<StepResult> {
  if (execution.isEnding) return never();
  return { ...result, seq: await execution.journal.commit(result, { endedAt, also }) };
}
