import { fstatSync, writeFileSync } from "node:fs";
import type { CommandOption } from "../base/command-option.ts";
import { type Line, paint } from "./text.ts";

// These errors mean that the reader or the terminal has gone away.
const GONE = ["EPIPE", "EIO", "ECONNRESET"];

/** Wraps stdout or stderr. Writing never throws, because a broken display must not stop a run. */
export class Channel {
  readonly stream: NodeJS.WriteStream;
  readonly color: boolean;
  /** Whether the stream is a terminal whose cursor can be moved. */
  readonly live: boolean;
  /** Whether anything has been written. */
  used = false;
  /** The command that prints the same output again, which is suggested if the output is lost. */
  repeat: string | undefined;
  /** The option to add to the commands that Pawl suggests on this stream. */
  option: CommandOption | undefined;
  readonly #closed = new AbortController();
  /** The stream's descriptor, if it is a file. */
  readonly #file: number | undefined;
  #flushed = Promise.resolve();

  constructor(stream: NodeJS.WriteStream & { fd?: number }, env: NodeJS.ProcessEnv) {
    this.stream = stream;
    this.live = stream.isTTY === true && env.TERM !== "dumb";
    this.color = this.live && !env.NO_COLOR;
    this.#file = stream.fd !== undefined && fstatSync(stream.fd).isFile() ? stream.fd : undefined;
    stream.on("error", (error) => this.#closed.abort(error));
  }

  /** Aborts when nothing more can be written. */
  get closed(): AbortSignal {
    return this.#closed.signal;
  }

  /** Returns the error that lost output which someone still wanted, such as a full disk. */
  get fault(): Error | undefined {
    const error: NodeJS.ErrnoException | undefined = this.closed.reason;
    return GONE.includes(error?.code ?? "") ? undefined : error;
  }

  /** Writes text as it is. */
  write(text: string): void {
    if (text === "" || this.closed.aborted) return;
    this.used = true;
    if (this.#file === undefined) this.#flushed = this.#writeToStream(text);
    else this.#writeToFile(this.#file, text);
  }

  print(lines: Line[]): void {
    this.write(lines.map((line) => `${paint(line, this.color, this.option)}\n`).join(""));
  }

  /** Resolves when all that was written has left this process. */
  flushed(): Promise<void> {
    return this.#flushed;
  }

  #writeToStream(text: string): Promise<void> {
    return new Promise((resolve) => {
      this.stream.write(text, (error) => resolve(error ? this.#closed.abort(error) : undefined));
    });
  }

  /** When the disk has room for only a part, Node's stream for a file drops the rest and reports no error. */
  #writeToFile(file: number, text: string): void {
    try {
      writeFileSync(file, text);
    } catch (error) {
      this.#closed.abort(error);
    }
  }
}
