// A signal is an event in a run's feed. `pawl_waits` is the index that finds the runs which wait for a name.
import { PawlError } from "../../base/errors.ts";
import { post } from "./commands.ts";
import { type Operation, query } from "./operation.ts";
import { isStopped } from "./run.ts";
import type { Transaction } from "./transaction.ts";

export function* signal(tx: Transaction, id: string, name: string, value: string | undefined): Operation<void> {
  const run = yield* tx.get(id);
  if (run.status === "completed")
    throw new PawlError("RUN_ENDED", `Run ${id} has completed, and takes no more signals`);
  yield* post(tx, run, { type: "signal", name, value });
}

export function* addWait(run: string, step: string, name: string, until: number | undefined): Operation<void> {
  const sql = "INSERT INTO pawl_waits (run, step, signal, until) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
  yield* query(sql, run, step, name, until ?? null);
}

export function* removeWait(run: string, step: string): Operation<void> {
  yield* query("DELETE FROM pawl_waits WHERE run = $1 AND step = $2", run, step);
}

export function* removeWaits(run: string): Operation<void> {
  yield* query("DELETE FROM pawl_waits WHERE run = $1", run);
}

/** The runs, not stopped, that wait for a signal whose name starts so. */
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
  const waits = yield* query<{ run: string; step: string }>(
    "SELECT run, step FROM pawl_waits WHERE signal = $1 AND coalesce(until, $2) >= $2 ORDER BY run, step FOR UPDATE",
    name,
    tx.now,
  );
  const reached = new Set<string>();
  for (const wait of waits) {
    const run = yield* tx.get(wait.run);
    if (isStopped(run.status)) continue;
    yield* removeWait(wait.run, wait.step);
    yield* post(tx, run, { type: "signal", name, value });
    reached.add(run.id);
  }
  return [...reached];
}
