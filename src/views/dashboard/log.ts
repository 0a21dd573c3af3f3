import { setTimeout as sleep } from "node:timers/promises";
import { parseName } from "../../flow/names.ts";
import type { Session } from "../../runs/session.ts";
import { RunLog } from "../logs/run-log.ts";
import type { LogEntry } from "../types.ts";
import type { Board } from "./board.ts";
import { LONGEST } from "./excerpt.ts";
import { laneName } from "./history.ts";
import { locate } from "./unit.ts";

const POLL_MS = 250;

/** What one unit and its checks have printed, and then what they print, until the signal aborts. */
export async function* unitLog(
  session: Session,
  board: Board,
  unit: string,
  signal: AbortSignal,
): AsyncGenerator<LogEntry[]> {
  const { id, plan } = board;
  const { step } = locate(board, unit);
  const isOwn = (name: string): boolean => (plan ? laneName(parseName(name) ?? { step: "" }) : name) === unit;
  const log = new RunLog(session, id, plan, { path: [] }, [plan ? step : unit], isOwn);
  for (let isFirst = true; !signal.aborted; isFirst = false) {
    const entries = await tailOf(log.read());
    if (isFirst || entries.length > 0) yield entries;
    await sleep(POLL_MS);
  }
}

/** Of a long log it keeps a little more than the page shows, so that the page can tell that there was more. */
async function tailOf(entries: AsyncIterable<LogEntry>): Promise<LogEntry[]> {
  const kept: LogEntry[] = [];
  let size = 0;
  for await (const entry of entries) {
    // A longer path is that of a child's step.
    if (entry.path.length > 1) continue;
    kept.push(entry);
    size += entry.text.length;
    while (size - (kept[0] as LogEntry).text.length > LONGEST) size -= (kept.shift() as LogEntry).text.length;
  }
  return kept;
}
