// Steps whose effect commits in the same transaction as their record, and so happens exactly once.
import type { Operation } from "../state/operation.ts";
import { leaseLost, owned } from "../state/owner.ts";
import type { Run } from "../state/run.ts";
import { broadcast } from "../state/signals.ts";
import type { Transaction } from "../state/transaction.ts";
import type { AttemptOutcome, MakeAttempt, Recorded } from "./attempts.ts";
import { encodeResult, type OpenStep, runAndRecordStart } from "./open-step.ts";

export function runTransaction(step: OpenStep, work: (connection: unknown) => unknown): MakeAttempt {
  return atomically(step, (attempt) =>
    step.execution.group.store.writeWith(async (connection) => {
      const value = encodeResult(step, await work(connection));
      return function* (tx) {
        record(tx, yield* fenced(tx, step), step, attempt, value);
      };
    }),
  );
}

export function runBroadcast(step: OpenStep, signal: string, data: string | undefined): MakeAttempt {
  return atomically(step, (attempt) =>
    step.execution.group.store.write(function* (tx) {
      const run = yield* fenced(tx, step);
      record(tx, run, step, attempt, encodeResult(step, { workflowRunIds: yield* broadcast(tx, signal, data) }));
    }),
  );
}

function* fenced(tx: Transaction, { execution }: OpenStep): Operation<Run> {
  const run = yield* owned(tx, execution.journal.position);
  if (run) return run;
  throw leaseLost(execution.run.id);
}

function record(
  tx: Transaction,
  run: Run,
  { name, facts }: OpenStep,
  attempt: number,
  value: string | undefined,
): void {
  tx.append(run, { type: "step.completed", name, data: { ...facts, attempt }, value });
}

/**
 * Makes an attempt whose result is written by `write` and not by the journal. The journal then reads the result back as
 * an incoming event. That keeps it in order with the journal's own events, and shows whether the commit happened if the
 * database's reply was lost.
 */
function atomically(step: OpenStep, write: (attempt: number) => Promise<void>): MakeAttempt {
  const { execution, name } = step;

  /** Does the write, and returns the failure to record if the result has not been read back by then. */
  async function failure(attempt: number): Promise<AttemptOutcome | undefined> {
    const error = await runAndRecordStart(step, attempt, () => write(attempt).catch((thrown) => thrown));
    await execution.journal.flush();
    return execution.signal.aborted ? undefined : { error };
  }

  return async (attempt, commit) => {
    const leave = execution.beginAttempt();
    const arrived = new Promise<Recorded>((resolve) => execution.expected.set(name, resolve));
    const first = await Promise.race([arrived, failure(attempt)]);
    const made = first && { recorded: "seq" in first ? first : commit(first) };
    execution.expected.delete(name);
    leave();
    return made;
  };
}
