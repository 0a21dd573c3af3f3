// A signal is an event in a run's feed. `pawl_waits` is the index that finds the runs which wait for a name.
import { PawlError } from "../../base/errors.ts";
import { post } from "./commands.ts";
import { type Operation, query } from "./operation.ts";
import type { WaitRow } from "./rows.ts";
import { isStopped, type Run } from "./run.ts";
import type { Transaction } from "./transaction.ts";

export function* signal(tx: Transaction, id: string, name: string, value: string | undefined): Operation<Run> {
  const run = yield* tx.get(id);
  if (run.status === "completed")
    throw new PawlError("RUN_ENDED", `Run ${id} has completed, and takes no more signals`);
  yield* post(tx, run, { type: "signal", name, value });
  return run;
}

function keyOf({ run, step }: WaitRow): string {
  return `${run} ${step}`;
}

export function addWait(tx: Transaction, wait: WaitRow): void {
  tx.waits.set(keyOf(wait), wait);
}

export function removeWait(tx: Transaction, run: string, step: string): void {
  addWait(tx, { run, step, signal: null, until: null });
}

export function* removeWaits(tx: Transaction, run: string): Operation<void> {
  yield* query("DELETE FROM pawl_waits WHERE run = $1", run);
  for (const [key, wait] of tx.waits) if (wait.run === run) tx.waits.delete(key);
}

/** Returns the runs that have not stopped and wait for a signal whose name starts with `prefix`. */
export function* awaiting(prefix: string, limit: number): Operation<string[]> {
  const rows = yield* query<{ run: string }>(
    `SELECT DISTINCT run FROM pawl_waits CROSS JOIN pawl_runs
     WHERE signal >= $1 AND signal < $2 AND id = run AND outcome IS NULL LIMIT $3`,
    ...[prefix, `${prefix}\u{10ffff}`, limit],
  );
  return rows.map(({ run }) => run);
}

/** Gives one signal to each wait that is open now, and returns the ids of their runs. */
export function* broadcast(tx: Transaction, name: string, value: string | undefined): Operation<string[]> {
  const stored = yield* query<WaitRow>(
    "SELECT * FROM pawl_waits WHERE signal = $1 ORDER BY run, step FOR UPDATE",
    name,
  );
  const waits = [...stored.filter((wait) => !tx.waits.has(keyOf(wait))), ...tx.waits.values()];
  const reached = new Set<string>();
  for (const wait of waits.filter(({ signal, until }) => signal === name && (until ?? tx.now) >= tx.now)) {
    const run = yield* tx.get(wait.run);
    if (isStopped(run.status)) continue;
    removeWait(tx, wait.run, wait.step);
    yield* post(tx, run, { type: "signal", name, value });
    reached.add(run.id);
  }
  return [...reached];
}
