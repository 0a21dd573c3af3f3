// A summary caches what a reader has derived from a long run's events. The kernel keeps its text until the run is
// removed.
import { type Operation, query } from "./operation.ts";

export function* readSummary(id: string): Operation<string | undefined> {
  const [row] = yield* query<{ body: string }>("SELECT body FROM pawl_summaries WHERE run = $1", id);
  return row && String(row.body);
}

export function* putSummary(id: string, body: string): Operation<void> {
  const sql = `INSERT INTO pawl_summaries (run, body) SELECT id, $2 FROM pawl_runs WHERE id = $1
    ON CONFLICT (run) DO UPDATE SET body = excluded.body`;
  yield* query(sql, id, body);
}
