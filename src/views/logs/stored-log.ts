import type { LogChunk } from "./attempt-log.ts";

/** This is more than the feed's copy of an attempt's log can hold. */
const REMEMBERED = 512 * 1024;

/** Removes repeats from the feed's copy of a log. A process that adopts the attempt copies it again from the start. */
export class StoredLog {
  readonly #shown = { stdout: "", stderr: "" };
  #at = { stdout: 0, stderr: 0 };

  startOver(): void {
    this.#at = { stdout: 0, stderr: 0 };
  }

  /** Records text that was already shown from this machine's own files. */
  remember({ stream, text }: LogChunk): void {
    if (this.#shown[stream].length < REMEMBERED) this.#shown[stream] += text;
  }

  /** Returns the part of the next piece that has not been shown. */
  unseen({ stream, text }: LogChunk): string {
    const at = this.#at[stream];
    const known = this.#shown[stream].slice(at, at + text.length);
    const repeats = text.startsWith(known);
    if (!repeats || known.length < text.length) this.#shown[stream] = this.#shown[stream].slice(0, at) + text;
    this.#at[stream] += text.length;
    return repeats ? text.slice(known.length) : text;
  }
}
