import type { JsonObject } from "../base/json.ts";
import type { RunEvent } from "./state/events.ts";
import type { Run } from "./state/run.ts";
import type { Change } from "./state/transaction.ts";

/** Is shown what one kernel stores, and has no say in it. It must neither throw nor reject. */
export interface CommitListener {
  /** What this kernel has just made durable. */
  committed(changes: Change[]): void;
  /** The store can be used until this resolves. */
  close(): Promise<void>;
}

/** Is also shown the runs and attempts that the kernel executes. */
export interface Observer extends CommitListener {
  /** Labels for a run that is about to be stored. A child names the step that starts it. */
  labels(from?: { run: Run; step: string }): Promise<JsonObject>;
  /** A run has been claimed. Gives the function that is shown its feed so far, before any of it is executed. */
  claimed(run: Run): Promise<(event: RunEvent) => void>;
  /** Calls the work of one attempt, and gives what that gives. */
  around<Result>(run: Run, step: string, attempt: number, work: () => Result): Result;
}
