import { parseName } from "../../flow/names.ts";
import { changes } from "../changes.ts";
import { RunLog } from "../logs/run-log.ts";
import { laneName } from "../model/history.ts";
import type { Attempt } from "../model/state.ts";
import type { RunSource } from "../source.ts";
import type { LogEntry } from "../types.ts";
import { MAX_EXCERPT_LENGTH } from "./excerpt.ts";

/** Logs are polled, because a process's output goes to a file and adds no event. */
const POLLING = { everyMs: 250, minPauseMs: 100 };

/** Yields what one unit and its checks have printed, and then follows their output until the signal aborts. */
export async function* unitLog(
  source: RunSource,
  id: string,
  unit: string,
  signal: AbortSignal,
): AsyncGenerator<LogEntry[]> {
  const plan = await source.planIfAny(id);
  const isOwn = (attempt: Attempt): boolean => (plan ? laneName(attempt.unit) : attempt.name) === unit;
  const log = new RunLog(source, id, plan, { path: [] }, [(plan && parseName(unit)?.step) ?? unit], isOwn);
  let isFirst = true;
  for await (const _ of changes(source.kernel, [id], { ...POLLING, signal })) {
    const entries = await tailOf(log.read());
    if (isFirst || entries.length > 0) yield entries;
    isFirst = false;
  }
}

/** Keeps the end of a long log, with a little more than the page shows so that the page can tell there was more. */
async function tailOf(entries: AsyncIterable<LogEntry>): Promise<LogEntry[]> {
  const kept: LogEntry[] = [];
  let size = 0;
  for await (const entry of entries) {
    // A longer path belongs to a child's step.
    if (entry.path.length > 1) continue;
    kept.push(entry);
    size += entry.text.length;
    while (size - (kept[0] as LogEntry).text.length > MAX_EXCERPT_LENGTH)
      size -= (kept.shift() as LogEntry).text.length;
  }
  return kept;
}
