import type { StepFacts } from "../state/events.ts";
import type { StepRecord } from "../state/history.ts";
import type { Execution } from "./execution.ts";

/** A step that has no result yet. */
export interface OpenStep {
  execution: Execution;
  name: string;
  record: StepRecord;
  /** The data that is stored with each of the step's events. */
  facts: StepFacts;
}

export function encodeResult({ execution, name }: OpenStep, result: unknown): string | undefined {
  return execution.group.context.values.encode(result ?? null, `The result of step ${name}`);
}

/** Does an attempt's work, and records `step.started` if that takes a while. Returns undefined if it was aborted. */
export async function runAndRecordStart<Result>(
  { execution, name, facts }: OpenStep,
  attempt: number,
  work: () => Promise<Result>,
): Promise<Result | undefined> {
  const { journal, group, signal, run } = execution;
  const { observer } = group.context;
  // A quick step ends before this event is written, and so stores only its result.
  const withdraw = journal.appendLater({ type: "step.started", name, data: { ...facts, attempt } });
  // After a crash the start is committed first, so that the next process can name the step if it crashes again.
  if (group.isRecovering) await journal.flush();
  const result = signal.aborted ? undefined : await (observer ? observer.around(run, name, attempt, work) : work());
  if (signal.aborted) return undefined;
  withdraw();
  return result;
}
