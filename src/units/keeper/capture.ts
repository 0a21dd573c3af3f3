import { StringDecoder } from "node:string_decoder";
import { PieceRedactor, type Pieces } from "../secrets/pieces.ts";
import { Redactor } from "../secrets/redactor.ts";

/** What is kept of a stream that is only a log: its start, and its end, where the errors are. */
const LOG_HEAD_BYTES = 64 * 1024 * 1024;
const LOG_TAIL_BYTES = 64 * 1024;
/** Redacted text can be longer than the read that released it, and must still fit the spool's records. */
const PIECE_BYTES = 64 * 1024;

interface Redaction {
  decoder: StringDecoder;
  events: PieceRedactor | undefined;
  redactor: Redactor;
}

/** Turns the bytes of one stream into the text that is spooled. All that a process prints passes through here. */
export class Capture {
  readonly #decoder = new StringDecoder();
  readonly #write: (text: string) => void;
  readonly #limit: number;
  readonly #redaction: Redaction | undefined;
  #tail = Buffer.alloc(0);
  #bytes = 0;
  #half = "";

  constructor(write: (text: string) => void, secrets: string[], limit = LOG_HEAD_BYTES, pieces?: Pieces) {
    this.#write = write;
    this.#limit = limit;
    if (secrets.length === 0) return;
    const events = pieces && new PieceRedactor(pieces, secrets);
    this.#redaction = { decoder: new StringDecoder(), events, redactor: new Redactor(secrets) };
  }

  get overflowed(): boolean {
    return this.#bytes > this.#limit;
  }

  get isEmpty(): boolean {
    return this.#bytes === 0;
  }

  get hasRedacted(): true | undefined {
    return this.#redaction?.redactor.hasReplaced || this.#redaction?.events?.hasReplaced || undefined;
  }

  /** A piece of a streamed text may end between the halves of a character. */
  addText(piece: string): void {
    const text = this.#half + piece;
    this.#half = /[\ud800-\udbff]$/.exec(text)?.[0] ?? "";
    const bytes = Buffer.from(text.slice(0, text.length - this.#half.length));
    for (let start = 0; start < bytes.length; start += PIECE_BYTES)
      this.add(bytes.subarray(start, start + PIECE_BYTES));
  }

  /** Secrets go first, so that the limit cannot cut one in two and leave a half. */
  add(bytes: Buffer): void {
    if (this.#redaction) this.#redact("write", this.#redaction.decoder.write(bytes));
    else this.#count(bytes);
  }

  end(): void {
    if (this.#bytes === 0 && !this.#redaction) return;
    if (this.#redaction) this.#redact("end", this.#redaction.decoder.end());
    const omitted = this.#bytes - this.#limit - this.#tail.length;
    if (omitted > 0) this.#keep(`${this.#decoder.end()}\n[${omitted} bytes are left out here]\n`);
    this.#keep(this.#decoder.end(this.#tail));
  }

  #redact(how: "write" | "end", text: string): void {
    const { events, redactor } = this.#redaction as Redaction;
    const bytes = Buffer.from(redactor[how](events ? events[how](text) : text));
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
