import { spawn, spawnSync } from "node:child_process";
import { closeSync, constants, mkdtempSync, openSync, readSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Readable } from "node:stream";

// Node's "pipes" are sockets, and on Linux `echo > /dev/stderr` fails on a socket. So processes get real pipes, which
// are made in batches, unlinked at once, and used again. Reading one directly is also far cheaper than a stream.

const BATCH = 16;
/** Enough to empty the largest pipe, while a flood cannot hold up the keeper. */
const MOST_READS = 20;
const READ = constants.O_RDONLY | constants.O_NONBLOCK;
const buffer = Buffer.allocUnsafeSlow(1 << 16);
/** The read ends of pipes that nobody writes to. */
const idle: number[] = [];
let available = process.platform === "linux";

export function stockPipes(): void {
  if (!available) return;
  try {
    const folder = mkdtempSync(join(tmpdir(), "pawl-"));
    try {
      const paths = Array.from({ length: BATCH }, (_, index) => join(folder, String(index)));
      spawnSync("mkfifo", paths, { stdio: "ignore" });
      for (const path of paths) idle.push(openSync(path, READ));
    } finally {
      rmSync(folder, { recursive: true });
    }
  } catch {
    available = false;
  }
}

/** Reads what is waiting, and tells whether the last writer has gone. */
function drain(fd: number, onData: (bytes: Buffer) => void): boolean {
  try {
    for (let reads = 0; reads < MOST_READS; reads++) {
      const size = readSync(fd, buffer);
      if (size === 0) return true;
      onData(buffer.subarray(0, size));
    }
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EAGAIN") throw error;
  }
  return false;
}

/** Carries one stream of one process to the keeper. Where no real pipe can be had, it uses Node's socket. */
export class Pipe {
  /** What to give `spawn`. */
  readonly stdio: number | "pipe";
  /** No writer is left, and all was read. */
  closed = false;
  readonly #fd: number | undefined;
  readonly #onData: (bytes: Buffer) => void;
  readonly #onClose: () => void;
  #stream: Readable | undefined;

  constructor(onData: (bytes: Buffer) => void, onClose: () => void) {
    if (idle.length === 0) stockPipes();
    this.#onData = onData;
    this.#onClose = onClose;
    this.#fd = idle.pop();
    this.stdio = this.#fd === undefined ? "pipe" : openSync(`/proc/self/fd/${this.#fd}`, constants.O_WRONLY);
  }

  /** Call after `spawn`, with the stream that it made, if it made one. */
  connect(stream: Readable | null | undefined): void {
    if (this.stdio !== "pipe") closeSync(this.stdio);
    else if (stream) this.#follow(stream);
    else this.closed = true;
  }

  /** Reads what is waiting and, unless that was the end, whatever comes later. */
  read(): void {
    if (this.closed || this.#stream || this.#fd === undefined) return;
    this.closed = drain(this.#fd, this.#onData);
    if (this.closed) return;
    const fd = openSync(`/proc/self/fd/${this.#fd}`, READ);
    // A reader is never told of a writer that left before it came, so look once more.
    this.closed = drain(fd, this.#onData);
    if (this.closed) closeSync(fd);
    else this.#follow(new Socket({ fd, writable: false }));
  }

  /** A writer that is still there would die of SIGPIPE, so `cat` reads on for as long as that writer lives. */
  release(): void {
    if (!this.closed) {
      spawn("cat", { stdio: [this.#fd ?? this.#stream, "ignore", "ignore"], detached: true })
        .on("error", () => {})
        .unref();
    }
    this.#stream?.removeAllListeners("data").removeAllListeners("close").destroy();
    if (this.#fd === undefined) return;
    if (this.closed) idle.push(this.#fd);
    else closeSync(this.#fd);
  }

  #follow(stream: Readable): void {
    this.#stream = stream.on("data", this.#onData).on("close", () => {
      this.closed = true;
      this.#onClose();
    });
  }
}
