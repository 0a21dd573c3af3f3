import { hostname } from "node:os";
import { messageOf } from "../../base/errors.ts";
import type { AttemptKey } from "../../process/files.ts";
import type { UnitControl } from "../../process/unit.ts";
import { AttemptLog, type LogChunk } from "./attempt-log.ts";

/** How many characters of a log are copied. The head is copied as it is printed, and the tail when the attempt ends. */
const HEAD = 192 * 1024;
const TAIL = 64 * 1024;

/** Splits a text without splitting a surrogate pair. */
function cut(text: string, at: number): [string, string] {
  const whole = /[\udc00-\udfff]/.test(text.charAt(at)) ? at + 1 : at;
  return [text.slice(0, whole), text.slice(whole)];
}

/** Copies an attempt's log, which the supervisor has redacted, into the run's feed. */
export class LogCopy {
  readonly #log: AttemptLog;
  readonly #emit: UnitControl["emit"];
  readonly #tail: LogChunk[] = [];
  #room = HEAD;
  #inTail = 0;
  #leftOut = 0;

  constructor(folder: string, key: AttemptKey, onEngine: boolean, emit: UnitControl["emit"]) {
    this.#log = new AttemptLog(folder, key, onEngine);
    this.#emit = emit;
  }

  /** Copies new output. A read error becomes only a notice, because it must not discard the unit's result. */
  catchUp(): void {
    const head: LogChunk[] = [];
    try {
      for (const { stream, text } of this.#log.read()) {
        const [first, rest] = cut(text, this.#room);
        this.#room = Math.max(0, this.#room - first.length);
        append(head, { stream, text: first });
        this.#keepBack({ stream, text: rest });
      }
    } catch (error) {
      this.#emit({ type: "notice", text: `Its log could not be copied for other machines: ${messageOf(error)}` });
    }
    for (const piece of head) this.#emit({ type: "output", ...piece });
  }

  end(): void {
    this.catchUp();
    const gap = `\n[${this.#leftOut} characters are left out here. \`pawl logs\` on ${hostname()} shows them.]\n`;
    if (this.#leftOut > 0) this.#emit({ type: "output", stream: "stderr", text: gap });
    for (const piece of this.#tail) this.#emit({ type: "output", ...piece });
  }

  #keepBack(piece: LogChunk): void {
    append(this.#tail, piece);
    this.#inTail += piece.text.length;
    while (this.#inTail > TAIL) {
      const oldest = this.#tail[0] as LogChunk;
      const [dropped, kept] = cut(oldest.text, this.#inTail - TAIL);
      oldest.text = kept;
      if (kept === "") this.#tail.shift();
      this.#inTail -= dropped.length;
      this.#leftOut += dropped.length;
    }
  }
}

function append(pieces: LogChunk[], piece: LogChunk): void {
  const last = pieces.at(-1);
  if (last?.stream === piece.stream) last.text += piece.text;
  else if (piece.text !== "") pieces.push(piece);
}
