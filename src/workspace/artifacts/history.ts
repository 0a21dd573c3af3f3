// Records which work made each change to an artifacts folder, in a JSON Lines file that any process may append to.
import { appendFileSync, closeSync, openSync, readSync, statSync } from "node:fs";
import type { Entry } from "./files.ts";

/** A path's new entry, or null for its removal. `at` orders the changes to one path across a run and its reruns. */
export interface Change {
  path: string;
  entry: Entry | null;
  at: number;
}

export interface Line {
  /** The changes found on disk since the previous line. */
  changes?: Change[];
  /** The work that began or ended just after those changes were found. */
  begins?: string;
  ends?: string;
  /** The work that a rerun reused. The changes were copied from the earlier run rather than found on disk. */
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

  /** Each line also starts with a newline, so that a line cut short by a crash cannot corrupt the next. */
  append(...lines: Line[]): void {
    appendFileSync(this.#file, lines.map((line) => `\n${JSON.stringify(line)}\n`).join(""), { mode: 0o600 });
  }

  /** Reads the lines that any process has added. */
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
    for (const text of bytes.toString("utf8", 0, whole).split("\n")) if (text !== "") this.#apply(parse(text));
    return this;
  }

  /** A change is attributed to all the work in progress. If there is none, a person edited what the last work left. */
  #apply({ changes = [], begins, ends, reuses }: Line): void {
    const authors = this.isWorking ? this.#open : [this.#lastEnded ?? ""];
    for (const change of changes) {
      if (change.at >= (this.latest.get(change.path)?.at ?? 0)) this.latest.set(change.path, change);
      for (const work of reuses === undefined ? authors : [reuses])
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
