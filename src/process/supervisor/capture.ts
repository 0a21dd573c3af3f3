import { StringDecoder } from "node:string_decoder";
import { OutputRedactor } from "../../secrets/output.ts";
import { PieceRedactor, type Pieces } from "../../secrets/pieces.ts";
import type { TextFilter } from "../../secrets/redactor.ts";
import { secretHistory } from "../secret-history.ts";
import type { Redaction } from "./protocol.ts";

/** What is kept of a stream that is only a log: its start, and its end, where the errors are. */
const LOG_HEAD_BYTES = 64 * 1024 * 1024;
const LOG_TAIL_BYTES = 64 * 1024;
/** Text is written in pieces of this size, because redaction can make it longer than a spool's record may be. */
const PIECE_BYTES = 64 * 1024;

export function redactorFor({ secrets, historyIn }: Redaction): TextFilter {
  return new OutputRedactor(secrets, historyIn === undefined ? undefined : secretHistory(historyIn, secrets));
}

/** Turns the bytes of one stream into the text that is spooled. All that a process prints passes through here. */
export class Capture {
  readonly #decoder = new StringDecoder();
  readonly #write: (text: string) => void;
  readonly #limit: number;
  readonly #rawDecoder = new StringDecoder();
  readonly #events: TextFilter | undefined;
  readonly #redactor: TextFilter;
  #tail = Buffer.alloc(0);
  #bytes = 0;
  #half = "";

  constructor(write: (text: string) => void, hidden: Redaction, limit = LOG_HEAD_BYTES, pieces?: Pieces) {
    this.#write = write;
    this.#limit = limit;
    this.#events = pieces && new PieceRedactor(pieces, redactorFor(hidden));
    this.#redactor = redactorFor(hidden);
  }

  get overflowed(): boolean {
    return this.#bytes > this.#limit;
  }

  get isEmpty(): boolean {
    return this.#bytes === 0;
  }

  get hasRedacted(): true | undefined {
    return this.#redactor.hasReplaced || this.#events?.hasReplaced || undefined;
  }

  /** A piece of a streamed text may end between the halves of a character. */
  addText(piece: string): void {
    const text = this.#half + piece;
    this.#half = /[\ud800-\udbff]$/.exec(text)?.[0] ?? "";
    const bytes = Buffer.from(text.slice(0, text.length - this.#half.length));
    for (let start = 0; start < bytes.length; start += PIECE_BYTES)
      this.add(bytes.subarray(start, start + PIECE_BYTES));
  }

  /** Redacts before it applies the size limit, so that the limit cannot leave half of a secret. */
  add(bytes: Buffer): void {
    this.#redact("write", this.#rawDecoder.write(bytes));
  }

  end(): void {
    this.#redact("end", this.#rawDecoder.end());
    const omitted = this.#bytes - this.#limit - this.#tail.length;
    if (omitted > 0) this.#keep(`${this.#decoder.end()}\n[${omitted} bytes are left out here]\n`);
    this.#keep(this.#decoder.end(this.#tail));
  }

  #redact(how: "write" | "end", text: string): void {
    const bytes = Buffer.from(this.#redactor[how](this.#events ? this.#events[how](text) : text));
    for (let start = 0; start < bytes.length; start += PIECE_BYTES)
      this.#count(bytes.subarray(start, start + PIECE_BYTES));
  }

  #count(bytes: Buffer): void {
    const room = Math.max(0, this.#limit - this.#bytes);
    this.#bytes += bytes.length;
    this.#keep(this.#decoder.write(bytes.subarray(0, room)));
    if (this.overflowed) this.#tail = Buffer.concat([this.#tail, bytes.subarray(room)]).subarray(-LOG_TAIL_BYTES);
  }

  #keep(text: string): void {
    if (text !== "") this.#write(text);
  }
}
