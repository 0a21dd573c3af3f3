import type { KernelReader } from "../../kernel/index.ts";
import { changes } from "../changes.ts";
import type { LiveRuns } from "./live-run.ts";
import type { RunFrame } from "./views.ts";

const PACE = { everyMs: 1000, leastRestMs: 100 };

/** Yields the changes to some runs, starting from a cursor for each, until the signal aborts. */
export async function* live(
  records: KernelReader,
  runs: LiveRuns,
  cursors: Map<string, string | undefined>,
  signal: AbortSignal,
): AsyncGenerator<RunFrame> {
  for await (const _ of changes(records, [...cursors.keys()], { ...PACE, signal })) {
    for (const [id, cursor] of cursors) {
      const frame = await runs.look(id, (run) => run.frame(cursor));
      if (!frame) continue;
      cursors.set(id, frame.cursor);
      yield frame;
    }
  }
}
