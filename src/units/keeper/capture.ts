import { StringDecoder } from "node:string_decoder";

/** What is kept of a stream that is only a log: its start, and its end, where the errors are. */
const LOG_HEAD_BYTES = 64 * 1024 * 1024;
const LOG_TAIL_BYTES = 64 * 1024;

/** Turns the bytes of one stream into the text that is spooled. All that a process prints passes through here. */
export class Capture {
  readonly #decoder = new StringDecoder();
  readonly #write: (text: string) => void;
  readonly #limit: number;
  #tail = Buffer.alloc(0);
  #bytes = 0;

  constructor(write: (text: string) => void, limit = LOG_HEAD_BYTES) {
    this.#write = write;
    this.#limit = limit;
  }

  get overflowed(): boolean {
    return this.#bytes > this.#limit;
  }

  add(bytes: Buffer): void {
    const room = Math.max(0, this.#limit - this.#bytes);
    this.#bytes += bytes.length;
    this.#keep(this.#decoder.write(bytes.subarray(0, room)));
    if (this.overflowed) this.#tail = Buffer.concat([this.#tail, bytes.subarray(room)]).subarray(-LOG_TAIL_BYTES);
  }

  end(): void {
    const omitted = this.#bytes - this.#limit - this.#tail.length;
    if (omitted > 0) this.#keep(`${this.#decoder.end()}\n[${omitted} bytes are left out here]\n`);
    this.#keep(this.#decoder.end(this.#tail));
  }

  #keep(text: string): void {
    if (text !== "") this.#write(text);
  }
}
