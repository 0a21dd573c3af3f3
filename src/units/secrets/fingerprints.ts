// A later command, or a resume, may lack the variables that a run had. The run cannot store them, so it stores what is
// enough to know one on sight: its length, a few bits of a rolling hash, and a salted digest.
import { isUtf8 } from "node:buffer";
import { createHmac } from "node:crypto";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { usualTexts } from "./forms.ts";

const LINE = /^(\d+) (\d+) [0-9a-f]{32}$/gm;
const BASE = 0x01000193;

/** Calls back with each place at which a window of this length ends, and the top half of its rolling hash. */
function roll(bytes: Buffer, length: number, visit: (end: number, bits: number) => void): void {
  let [hash, leaving] = [0, 1];
  for (let at = 0; at < bytes.length; at++) {
    if (at < length) leaving = Math.imul(leaving, BASE);
    else hash -= Math.imul(bytes[at - length] as number, leaving);
    hash = Math.imul(hash + (bytes[at] as number), BASE);
    if (at + 1 >= length) visit(at + 1, hash >>> 16);
  }
}

export class Fingerprints {
  readonly #file: string;
  readonly #salt: string;
  /** Those of the secrets that this process was given. */
  readonly #known: Set<string>;
  readonly #noted = new Set<string>();
  /** Of the others, the bits of the rolling hash by length. */
  readonly #wanted = new Map<number, Set<number>>();

  constructor(runFolder: string, known: string[], file = "secrets.fingerprints") {
    this.#file = join(runFolder, file);
    this.#salt = basename(runFolder);
    this.#known = new Set(known.flatMap(usualTexts).map((text) => this.#of(Buffer.from(text))));
    const lines = existsSync(this.#file) ? readFileSync(this.#file, "utf8") : "";
    for (const [line, length, bits] of lines.matchAll(LINE)) {
      this.#noted.add(line);
      if (this.#known.has(line)) continue;
      this.#wanted.set(Number(length), (this.#wanted.get(Number(length)) ?? new Set<number>()).add(Number(bits)));
    }
  }

  /** Whether the run has had a secret that this process was not given. */
  get isAnyMissing(): boolean {
    return this.#wanted.size > 0;
  }

  /** In bytes. */
  get longestMissing(): number {
    return Math.max(0, ...this.#wanted.keys());
  }

  /** Stores those of the known secrets, and of these other texts. */
  note(texts: Buffer[] = []): void {
    const lines = [...this.#known, ...texts.map((text) => this.#of(text))].filter((line) => !this.#noted.has(line));
    // It starts with a new line, in case a crash has cut the last one short.
    if (lines.length > 0)
      appendFileSync(this.#file, `\n${[...new Set(lines)].join("\n")}\n`, { mode: 0o600, flush: true });
    for (const line of lines) this.#noted.add(line);
  }

  /** The missing secrets that a text holds. Each of its characters is one byte. */
  async findIn(pieces: AsyncIterable<string> | string[]): Promise<string[]> {
    if (!this.isAnyMissing) return [];
    const found = new Set<string>();
    let text = "";
    for await (const piece of pieces) {
      text = text.slice(-this.longestMissing) + piece;
      for (const secret of this.findInBytes(Buffer.from(text, "latin1"))) found.add(secret);
    }
    return [...found];
  }

  findInBytes(bytes: Buffer): string[] {
    const found = new Set<string>();
    for (const [length, wanted] of this.#wanted) {
      roll(bytes, length, (end, bits) => {
        const window = wanted.has(bits) && bytes.subarray(end - length, end);
        if (window && this.#noted.has(this.#of(window))) found.add(window.toString(isUtf8(window) ? "utf8" : "latin1"));
      });
    }
    return [...found];
  }

  #of(text: Buffer): string {
    let bits = 0;
    roll(text, text.length, (_end, whole) => {
      bits = whole;
    });
    return `${text.length} ${bits} ${createHmac("sha256", this.#salt).update(text).digest("hex").slice(0, 32)}`;
  }
}
