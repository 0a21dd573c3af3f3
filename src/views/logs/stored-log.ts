import type { Text } from "./attempt-log.ts";

/** More than an attempt's copy holds. */
const REMEMBERED = 512 * 1024;

/** An attempt's log as the feed holds it. An engine that adopts the attempt copies it again from its start. */
export class StoredLog {
  readonly #shown = { stdout: "", stderr: "" };
  #at = { stdout: 0, stderr: 0 };

  startOver(): void {
    this.#at = { stdout: 0, stderr: 0 };
  }

  /** This was shown from this machine's own files. */
  remember({ stream, text }: Text): void {
    if (this.#shown[stream].length < REMEMBERED) this.#shown[stream] += text;
  }

  /** The part of the next piece that has not been shown. */
  unseen({ stream, text }: Text): string {
    const at = this.#at[stream];
    const known = this.#shown[stream].slice(at, at + text.length);
    const repeats = text.startsWith(known);
    if (!repeats || known.length < text.length) this.#shown[stream] = this.#shown[stream].slice(0, at) + text;
    this.#at[stream] += text.length;
    return repeats ? text.slice(known.length) : text;
  }
}
