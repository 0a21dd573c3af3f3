import type { JsonObject } from "../base/json.ts";
import type { RunEvent } from "./state/events.ts";
import type { Run } from "./state/run.ts";
import type { Change } from "./state/transaction.ts";

/** Receives each commit that one kernel makes. It cannot change the commit, and must neither throw nor reject. */
export interface CommitListener {
  /** The kernel calls this with the changes that it has just made durable. */
  committed(changes: Change[]): void;
  /** The kernel calls this as it closes, and keeps the store open until it resolves. */
  close(): Promise<void>;
}

/** A commit listener that also sees the runs and attempts that the kernel executes. */
export interface Observer extends CommitListener {
  /** Returns extra labels for a run that is about to be stored. For a child, `from` is the step that starts it. */
  labels(from?: { run: Run; step: string }): Promise<JsonObject>;
  /**
   * The kernel calls this after it claims a run. The returned function receives each stored event before the replay.
   */
  claimed(run: Run): Promise<(event: RunEvent) => void>;
  /** Wraps one attempt. It must call `work` and return its result. */
  around<Result>(run: Run, step: string, attempt: number, work: () => Result): Result;
}
