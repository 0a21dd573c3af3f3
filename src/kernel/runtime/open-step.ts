import type { StepRecord } from "../state/history.ts";
import type { Execution } from "./execution.ts";

/** A step that has no result yet. */
export interface OpenStep {
  execution: Execution;
  name: string;
  record: StepRecord;
  /** Stored with each of its events. */
  facts: { hash?: string; label?: string };
}

/** What a step awaits when its execution is over. The workflow is not told, so it cannot catch an abort and go on. */
export function never(): Promise<never> {
  return new Promise(() => {});
}
