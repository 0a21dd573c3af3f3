import type { KernelReader } from "../../kernel/index.ts";
import { changes } from "../changes.ts";
import type { LiveRuns } from "./live-run.ts";
import type { RunFrame } from "./views.ts";

const POLLING = { everyMs: 1000, minPauseMs: 100 };

/** Yields the changes to some runs, starting from a cursor for each, until the signal aborts. */
export async function* live(
  kernel: KernelReader,
  runs: LiveRuns,
  cursors: Map<string, string | undefined>,
  signal: AbortSignal,
): AsyncGenerator<RunFrame> {
  for await (const _ of changes(kernel, [...cursors.keys()], { ...POLLING, signal })) {
    for (const [id, cursor] of cursors) {
      const frame = await runs.look(id, (run) => run.frame(cursor));
      if (!frame) continue;
      cursors.set(id, frame.cursor);
      yield frame;
    }
  }
}
