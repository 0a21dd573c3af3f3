import { StringDecoder } from "node:string_decoder";
import { Redactor } from "../secrets/redactor.ts";

/** What is kept of a stream that is only a log: its start, and its end, where the errors are. */
const LOG_HEAD_BYTES = 64 * 1024 * 1024;
const LOG_TAIL_BYTES = 64 * 1024;
/** Redacted text can be longer than the read that released it, and must still fit the spool's records. */
const PIECE_BYTES = 64 * 1024;

/** Turns the bytes of one stream into the text that is spooled. All that a process prints passes through here. */
export class Capture {
  readonly #decoder = new StringDecoder();
  readonly #write: (text: string) => void;
  readonly #limit: number;
  readonly #redaction: { decoder: StringDecoder; redactor: Redactor } | undefined;
  #tail = Buffer.alloc(0);
  #bytes = 0;

  constructor(write: (text: string) => void, secrets: string[], limit = LOG_HEAD_BYTES) {
    this.#write = write;
    this.#limit = limit;
    if (secrets.length > 0) this.#redaction = { decoder: new StringDecoder(), redactor: new Redactor(secrets) };
  }

  get overflowed(): boolean {
    return this.#bytes > this.#limit;
  }

  /** Secrets go first, so that the limit cannot cut one in two and leave a half. */
  add(bytes: Buffer): void {
    if (this.#redaction) this.#countText(this.#redaction.redactor.write(this.#redaction.decoder.write(bytes)));
    else this.#count(bytes);
  }

  end(): void {
    if (this.#redaction) this.#countText(this.#redaction.redactor.end(this.#redaction.decoder.end()));
    const omitted = this.#bytes - this.#limit - this.#tail.length;
    if (omitted > 0) this.#keep(`${this.#decoder.end()}\n[${omitted} bytes are left out here]\n`);
    this.#keep(this.#decoder.end(this.#tail));
  }

  #countText(text: string): void {
    const bytes = Buffer.from(text);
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
