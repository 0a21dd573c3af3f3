import { isObject } from "../base/json.ts";
import { Finder } from "./finder.ts";

export const MARK = "[redacted]";

let last: { key: string; finder: Finder } | undefined;

/** Unit after unit has the same secrets. */
function finderFor(secrets: string[]): Finder {
  const key = JSON.stringify(secrets);
  if (last?.key !== key) last = { key, finder: new Finder(secrets) };
  return last.finder;
}

/** Replaces parts of a text that comes in pieces. */
export interface TextFilter {
  readonly hasReplaced: boolean;
  /** Gives what can be passed on so far. */
  write(piece: string): string;
  /** Gives all that is left. The next piece then starts a new text. */
  end(piece?: string): string;
}

/** Replaces the given secrets. It holds back only what may be the start of one. */
export class Redactor implements TextFilter {
  hasReplaced = false;
  readonly #secrets: string[];
  #finder: Finder | undefined;
  #held = "";
  /** How much of what is held a mark already stands for. Secrets that overlap share one mark. */
  #marked = 0;

  constructor(secrets: string[]) {
    this.#secrets = secrets;
  }

  write(piece: string): string {
    return this.#pass(piece, false);
  }

  end(piece = ""): string {
    return this.#pass(piece, true);
  }

  #pass(piece: string, isLast: boolean): string {
    const text = this.#held + piece;
    if (text === "" || this.#secrets.length === 0) return text;
    this.#finder ??= finderFor(this.#secrets);
    let passed = "";
    let done = this.#marked;
    let find = this.#finder.next(text, 0);
    for (; find && (isLast || !find.isOpen); find = this.#finder.next(text, find.start + 1)) {
      if (find.end === find.start) continue;
      if (find.start >= done) passed += text.slice(done, find.start) + MARK;
      done = Math.max(done, find.end);
      this.hasReplaced = true;
    }
    const holdFrom = find?.start ?? text.length;
    this.#held = text.slice(holdFrom);
    this.#marked = Math.max(0, done - holdFrom);
    return passed + text.slice(done, holdFrom);
  }
}

/** A value with these secrets replaced in all of its strings, keys and numbers. */
export function redact<T>(value: T, secrets: string[]): T {
  return secrets.length === 0 ? value : redactWith(value, secrets, new Redactor(secrets));
}

export function redactWith<T>(value: T, secrets: string[], redactor: TextFilter): T {
  const visit = (part: unknown): unknown => {
    if (typeof part === "string") return redactor.end(part);
    if (typeof part === "number") return secrets.includes(String(part)) ? MARK : part;
    if (Array.isArray(part)) return part.map(visit);
    if (!isObject(part)) return part;
    return Object.fromEntries(Object.entries(part).map(([key, member]) => [redactor.end(key), visit(member)]));
  };
  return visit(value) as T;
}
