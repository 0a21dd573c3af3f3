import type { StepFacts } from "../state/events.ts";
import type { StepRecord } from "../state/history.ts";
import type { Execution } from "./execution.ts";

/** A step that has no result yet. */
export interface OpenStep {
  execution: Execution;
  name: string;
  record: StepRecord;
  /** Stored with each of its events. */
  facts: StepFacts;
}

export function encodeResult({ execution, name }: OpenStep, result: unknown): string | undefined {
  return execution.group.context.values.encode(result ?? null, `The result of step ${name}`);
}

/** Does an attempt's work, and lets the feed tell of it if that takes a while. Undefined means that it was aborted. */
export async function announce<Result>(
  { execution, name, facts }: OpenStep,
  attempt: number,
  work: () => Promise<Result>,
): Promise<Result | undefined> {
  const { journal, group, signal, run } = execution;
  const { observer } = group.context;
  // A quick step ends before this is written, and so costs one event.
  const withdraw = journal.mention({ type: "step.started", name, data: { ...facts, attempt } });
  // If this step is what ended the last process, the next one must be able to say so.
  if (group.isRecovering) await journal.flush();
  const result = signal.aborted ? undefined : await (observer ? observer.around(run, name, attempt, work) : work());
  if (signal.aborted) return undefined;
  withdraw();
  return result;
}
