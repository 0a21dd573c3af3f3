import { type Line, paint } from "./text.ts";

// The reader went away, or the terminal did.
const GONE = ["EPIPE", "EIO", "ECONNRESET"];

/** Stdout or stderr. Writing never throws, since nothing that happens to a display may stop a run. */
export class Channel {
  readonly stream: NodeJS.WriteStream;
  readonly color: boolean;
  /** A terminal whose cursor can be moved. */
  readonly live: boolean;
  /** Whether anything has been written. */
  used = false;
  readonly #closed = new AbortController();
  #flushed = Promise.resolve();

  constructor(stream: NodeJS.WriteStream, env: NodeJS.ProcessEnv) {
    this.stream = stream;
    this.live = stream.isTTY === true && env.TERM !== "dumb";
    this.color = this.live && !env.NO_COLOR;
    stream.on("error", (error) => this.#closed.abort(error));
  }

  /** Aborts when nothing more can be written. */
  get closed(): AbortSignal {
    return this.#closed.signal;
  }

  /** Why output was lost that someone still wanted, such as a full disk. */
  get fault(): Error | undefined {
    const error: NodeJS.ErrnoException | undefined = this.closed.reason;
    return GONE.includes(error?.code ?? "") ? undefined : error;
  }

  /** Writes text as it is. */
  write(text: string): void {
    if (text === "" || this.closed.aborted) return;
    this.used = true;
    this.#flushed = new Promise((resolve) => {
      this.stream.write(text, (error) => resolve(error ? this.#closed.abort(error) : undefined));
    });
  }

  print(lines: Line[]): void {
    this.write(lines.map((line) => `${paint(line, this.color)}\n`).join(""));
  }

  /** Resolves when all that was written has left this process. */
  flushed(): Promise<void> {
    return this.#flushed;
  }
}
