// Which work made each change to an artifacts folder. It is a file of JSON lines, to which any process may append.
import { appendFileSync, closeSync, openSync, readSync, statSync } from "node:fs";
import type { Entry } from "./files.ts";

/** A path's new entry, or null for its removal. `at` orders the changes to one path, over all the runs of a line. */
export interface Change {
  path: string;
  entry: Entry | null;
  at: number;
}

export interface Line {
  /** What had changed on the disk since the line before. */
  changes?: Change[];
  /** The work that began or ended just after those changes were found. */
  begins?: string;
  ends?: string;
  /** The changes were not found, but copied from an earlier run for this work, which a rerun has reused. */
  reuses?: string;
}

export class History {
  /** The latest change to each path. */
  readonly latest = new Map<string, Change>();
  readonly #file: string;
  readonly #byWork = new Map<string, Map<string, Change>>();
  readonly #open = new Set<string>();
  #lastEnded: string | undefined;
  #offset = 0;

  constructor(file: string) {
    this.#file = file;
  }

  /** Whether some work has begun and not ended, as after a kill. */
  get isWorking(): boolean {
    return this.#open.size > 0;
  }

  changesBy(work: string): Change[] {
    return [...(this.#byWork.get(work)?.values() ?? [])];
  }

  /** Each line starts with its own newline, so one that a crash has torn spoils no other. */
  append(line: Line): void {
    appendFileSync(this.#file, `\n${JSON.stringify(line)}\n`, { mode: 0o600 });
  }

  /** Takes in the lines that any process has added. */
  catchUp(): this {
    const size = statSync(this.#file, { throwIfNoEntry: false })?.size ?? 0;
    if (size <= this.#offset) return this;
    const bytes = Buffer.allocUnsafe(size - this.#offset);
    const descriptor = openSync(this.#file, "r");
    try {
      readSync(descriptor, bytes, 0, bytes.length, this.#offset);
    } finally {
      closeSync(descriptor);
    }
    const whole = bytes.lastIndexOf("\n") + 1;
    this.#offset += whole;
    for (const text of bytes.toString("utf8", 0, whole).split("\n")) if (text !== "") this.#take(parse(text));
    return this;
  }

  /** A change belongs to all the work that was going. With none going, a person has edited what the last one left. */
  #take({ changes = [], begins, ends, reuses }: Line): void {
    const going = this.isWorking ? this.#open : [this.#lastEnded ?? ""];
    for (const change of changes) {
      if (change.at >= (this.latest.get(change.path)?.at ?? 0)) this.latest.set(change.path, change);
      for (const work of reuses === undefined ? going : [reuses])
        this.#byWork.set(work, (this.#byWork.get(work) ?? new Map()).set(change.path, change));
    }
    if (begins !== undefined) this.#open.add(begins);
    if (ends !== undefined) this.#open.delete(ends);
    this.#lastEnded = ends ?? reuses ?? this.#lastEnded;
  }
}

function parse(text: string): Line {
  try {
    return JSON.parse(text);
  } catch {
    return {};
  }
}
