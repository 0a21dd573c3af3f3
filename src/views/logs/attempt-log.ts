import { renderAgentLine } from "../../engines/log.ts";
import type { AttemptKey } from "../../process/files.ts";
import { type LogCursor, readLog } from "../../process/logs.ts";
import type { LogEntry } from "../types.ts";

export type LogChunk = Pick<LogEntry, "stream" | "text" | "execution">;

/** Follows what one attempt prints, in this machine's files. */
export class AttemptLog {
  /** Whether its files held any output, even if none of it could be shown. */
  printed = false;
  /** Whether, as of the last read, this machine has all of the attempt's output. */
  isWhole = false;
  readonly #folder: string;
  readonly #key: AttemptKey;
  /** An agent prints events, which are made readable a line at a time. */
  readonly #onEngine: boolean;
  /** The cursors, by process name. An agent that is asked again has a second process. */
  readonly #cursors = new Map<string, LogCursor>();
  #partialLine = "";

  constructor(folder: string, { runId, name, attempt }: AttemptKey, onEngine: boolean) {
    this.#folder = folder;
    this.#key = { runId, name, attempt };
    this.#onEngine = onEngine;
  }

  /** Yields the output that is new since the last call. */
  *read(): Generator<LogChunk> {
    const { name: unit } = this.#key;
    for (const name of this.#onEngine ? [unit, `${unit}/again`] : [unit]) {
      const { entries, cursor, ended, isWhole } = readLog(
        this.#folder,
        { ...this.#key, name },
        this.#cursors.get(name),
      );
      this.#cursors.set(name, cursor);
      if (name === unit) this.isWhole = isWhole;
      for (const { stream, text: raw, start } of entries) {
        const text = this.#onEngine && stream === "stdout" ? this.#readable(raw) : raw;
        this.printed = true;
        if (text !== "") yield { stream, text, ...(start > 0 && { execution: start + 1 }) };
      }
      if (!ended) return yield* this.#streamed();
    }
  }

  #readable(text: string): string {
    const lines = (this.#partialLine + text).split("\n");
    this.#partialLine = lines.pop() as string;
    return lines.flatMap((line) => renderAgentLine(line)?.concat("\n") ?? []).join("");
  }

  /** Yields an unfinished line unless it may be a JSON event, so that a model's reply is shown as it streams. */
  *#streamed(): Generator<LogChunk> {
    const text = this.#partialLine;
    if (text === "" || text.startsWith("{")) return;
    this.#partialLine = "";
    yield { stream: "stdout", text };
  }
}
