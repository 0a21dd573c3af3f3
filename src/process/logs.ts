import { existsSync } from "node:fs";
import { join } from "node:path";
import { type AttemptKey, spoolsOf } from "./files.ts";
import { SpoolReader } from "./reader.ts";
import type { Stream } from "./spool.ts";

export interface LogCursor {
  start: number;
  offset: number;
  /** Whether that start's end record has been read. */
  ended?: boolean;
}

export interface Log {
  /** The output in order. An entry need not end at a line break. `start` numbers the attempt's starts from 0. */
  entries: { stream: Stream; text: string; start: number }[];
  cursor: LogCursor;
  /** No process is writing now. An attempt that has not started yet has ended too. */
  ended: boolean;
  /** Whether the last start is running or gave a result. If not, another machine may have done the attempt. */
  isWhole: boolean;
}

/** What an attempt has printed since the cursor, over all of its starts. */
export function readLog(folder: string, key: AttemptKey, from: LogCursor = { start: 0, offset: 0 }): Log {
  const spools = spoolsOf(join(folder, key.runId), key);
  const log: Log = { entries: [], cursor: from, ended: true, isWhole: false };
  for (let { start, offset } = from; existsSync(spools(start)); start++, offset = 0) {
    const head = new SpoolReader(spools(start));
    head.advance();
    const held = head.isHeld();
    const reader = new SpoolReader(spools(start), (stream, text) => log.entries.push({ stream, text, start }));
    reader.offset = offset;
    reader.catchUp();
    log.ended = !held || reader.ending !== undefined || (start === from.start && from.ended === true);
    log.isWhole =
      (held || reader.ending !== undefined || head.ending !== undefined || from.ended === true) && !head.isAbandoned();
    log.cursor = { start, offset: reader.offset, ended: log.ended && head.supervisor !== undefined };
  }
  return log;
}

/** Whether an attempt has a start on this machine that is still going or has given a result. */
export function stateOfAttempt(folder: string, key: AttemptKey): "unstarted" | "adoptable" | "lost" {
  if (!existsSync(spoolsOf(join(folder, key.runId), key)(0))) return "unstarted";
  return readLog(folder, key).isWhole ? "adoptable" : "lost";
}
