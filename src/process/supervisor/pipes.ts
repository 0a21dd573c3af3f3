import { spawn } from "node:child_process";
import { closeSync, readSync } from "node:fs";
import { Socket } from "node:net";
import type { Readable } from "node:stream";
import type { OutputPipe } from "../../base/platform/child.ts";

/** This many reads empty the largest pipe, and a process that floods its pipe still cannot block the supervisor. */
const MAX_READS = 20;
const buffer = Buffer.allocUnsafeSlow(1 << 16);

/** Reads what is waiting, and tells whether the last writer has gone. */
function drain(fd: number, onData: (bytes: Buffer) => void): boolean {
  try {
    for (let reads = 0; reads < MAX_READS; reads++) {
      const size = readSync(fd, buffer);
      if (size === 0) return true;
      onData(buffer.subarray(0, size));
    }
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EAGAIN") throw error;
  }
  return false;
}

/** Carries one stream of one process to the supervisor. A descriptor is read directly, which is far cheaper than a stream. */
export class Pipe {
  /** No writer is left, and all was read. */
  closed = false;
  readonly #onData: (bytes: Buffer) => void;
  readonly #onClose: () => void;
  #source: OutputPipe;

  constructor(source: OutputPipe, onData: (bytes: Buffer) => void, onClose: () => void) {
    this.#source = source;
    this.#onData = onData;
    this.#onClose = onClose;
    if (typeof source !== "number") this.#follow(source);
  }

  /** Reads what is waiting and, unless that was the end, whatever comes later. */
  read(): void {
    const fd = this.#source;
    if (this.closed || typeof fd !== "number") return;
    this.closed = drain(fd, this.#onData);
    if (this.closed) closeSync(fd);
    else this.#follow(new Socket({ fd, writable: false }));
  }

  /** Call after `read`. A writer that is still there would die of SIGPIPE, so `cat` reads on for as long as it lives. */
  release(): void {
    const stream = this.#source;
    if (this.closed || typeof stream === "number") return;
    spawn("cat", { stdio: [stream, "ignore", "ignore"], detached: true })
      .on("error", () => {})
      .unref();
    stream.removeAllListeners("data").removeAllListeners("close").destroy();
  }

  #follow(stream: Readable): void {
    this.#source = stream.on("data", this.#onData).on("close", () => {
      this.closed = true;
      this.#onClose();
    });
  }
}
