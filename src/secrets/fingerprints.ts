// A later command, or a resume, may lack the variables that a run had. The run must not store their values, so it
// stores enough to recognize each secret: its length, a few bits of a rolling hash, and a salted digest.
import { isUtf8 } from "node:buffer";
import { createHmac } from "node:crypto";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { commonEncodings } from "./forms.ts";

/** A line that was inherited from another run ends with that run's salt. */
const LINE = /^((\d+) (\d+) [0-9a-f]{32})(?: (\S+))?$/gm;
/** One file lists the secrets to keep out of diffs and refs, and the other those to redact from units' output. */
const FOR_FILES = "secrets.fingerprints";
export const FOR_OUTPUT = "output.fingerprints";
const BASE = 0x01000193;

/** Visits each window of this length, with its end offset and the top half of its rolling hash. */
function forEachWindow(bytes: Buffer, length: number, visit: (end: number, bits: number) => void): void {
  let [hash, leaving] = [0, 1];
  for (let at = 0; at < bytes.length; at++) {
    if (at < length) leaving = Math.imul(leaving, BASE);
    else hash -= Math.imul(bytes[at - length] as number, leaving);
    hash = Math.imul(hash + (bytes[at] as number), BASE);
    if (at + 1 >= length) visit(at + 1, hash >>> 16);
  }
}

function linesOf(file: string): RegExpExecArray[] {
  return existsSync(file) ? [...readFileSync(file, "utf8").matchAll(LINE)] : [];
}

/** Writes a newline first, in case a crash left the last line incomplete. */
function append(file: string, lines: string[]): void {
  if (lines.length > 0) appendFileSync(file, `\n${[...new Set(lines)].join("\n")}\n`, { mode: 0o600, flush: true });
}

/** A rerun has the files of an earlier run, so it must know that run's secrets too. */
export function inheritFingerprints(earlierFolder: string, runFolder: string, { isForFilesOnly = false } = {}): void {
  for (const name of isForFilesOnly ? [FOR_FILES] : [FOR_FILES, FOR_OUTPUT]) {
    const lines = linesOf(join(earlierFolder, name));
    append(
      join(runFolder, name),
      lines.map(([, line, , , salt = basename(earlierFolder)]) => `${line} ${salt}`),
    );
  }
}

export class Fingerprints {
  readonly #file: string;
  readonly #salt: string;
  /** The salts of all the missing secrets. */
  readonly #salts = new Set<string>();
  /** The fingerprints of the secrets that this process was given. */
  readonly #known: Set<string>;
  readonly #stored = new Set<string>();
  /** The rolling hashes of the secrets that this process was not given, by length. */
  readonly #missing = new Map<number, Set<number>>();

  constructor(runFolder: string, known: string[], file = FOR_FILES) {
    this.#file = join(runFolder, file);
    this.#salt = basename(runFolder);
    const texts = known.flatMap(commonEncodings).map((text) => Buffer.from(text));
    this.#known = new Set(texts.map((text) => this.#of(text)));
    for (const [, line = "", length, bits, salt] of linesOf(this.#file)) {
      this.#stored.add(line);
      const isInherited = (text: Buffer): boolean => text.length === Number(length) && this.#of(text, salt) === line;
      if (salt === undefined ? this.#known.has(line) : texts.some(isInherited)) continue;
      this.#salts.add(salt ?? this.#salt);
      this.#missing.set(Number(length), (this.#missing.get(Number(length)) ?? new Set<number>()).add(Number(bits)));
    }
  }

  /** Returns whether the run has had a secret that this process was not given. */
  get isAnyMissing(): boolean {
    return this.#missing.size > 0;
  }

  /** The length of the longest missing secret, in bytes. */
  get longestMissing(): number {
    return Math.max(0, ...this.#missing.keys());
  }

  /** Stores the fingerprints of the known secrets and of these other texts. */
  note(texts: Buffer[] = []): void {
    const lines = [...this.#known, ...texts.map((text) => this.#of(text))].filter((line) => !this.#stored.has(line));
    append(this.#file, lines);
    for (const line of lines) this.#stored.add(line);
  }

  /** Returns the missing secrets that occur in a text. Each character of the text must be one byte. */
  async findIn(chunks: AsyncIterable<string> | string[]): Promise<string[]> {
    if (!this.isAnyMissing) return [];
    const found = new Set<string>();
    let text = "";
    for await (const chunk of chunks) {
      text = text.slice(-this.longestMissing) + chunk;
      for (const secret of this.findInBytes(Buffer.from(text, "latin1"))) found.add(secret);
    }
    return [...found];
  }

  findInBytes(bytes: Buffer): string[] {
    const found = new Set<string>();
    for (const [length, missing] of this.#missing) {
      forEachWindow(bytes, length, (end, bits) => {
        const window = missing.has(bits) && bytes.subarray(end - length, end);
        if (window && [...this.#salts].some((salt) => this.#stored.has(this.#of(window, salt))))
          found.add(window.toString(isUtf8(window) ? "utf8" : "latin1"));
      });
    }
    return [...found];
  }

  #of(text: Buffer, salt = this.#salt): string {
    let bits = 0;
    forEachWindow(text, text.length, (_end, whole) => {
      bits = whole;
    });
    return `${text.length} ${bits} ${createHmac("sha256", salt).update(text).digest("hex").slice(0, 32)}`;
  }
}
