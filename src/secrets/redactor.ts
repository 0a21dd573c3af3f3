import { isObject } from "../base/json.ts";
import { Finder } from "./finder.ts";

export const REDACTED = "[redacted]";

let last: { key: string; finder: Finder } | undefined;

/** Caches the last finder, because consecutive units usually have the same secrets. */
function finderFor(secrets: string[]): Finder {
  const key = JSON.stringify(secrets);
  if (last?.key !== key) last = { key, finder: new Finder(secrets) };
  return last.finder;
}

/** Replaces parts of a text that arrives in chunks. */
export interface TextFilter {
  readonly hasReplaced: boolean;
  /** Returns the text that is safe to pass on so far. */
  write(chunk: string): string;
  /** Returns all the remaining text. The next chunk then starts a new text. */
  end(chunk?: string): string;
}

/** Replaces the given secrets. It holds back only what may be the start of one. */
export class Redactor implements TextFilter {
  hasReplaced = false;
  readonly #secrets: string[];
  #finder: Finder | undefined;
  #held = "";
  /** The number of held characters that have already been replaced. Overlapping secrets share one `[redacted]`. */
  #marked = 0;

  constructor(secrets: string[]) {
    this.#secrets = secrets;
  }

  write(chunk: string): string {
    return this.#pass(chunk, false);
  }

  end(chunk = ""): string {
    return this.#pass(chunk, true);
  }

  #pass(chunk: string, isLast: boolean): string {
    const text = this.#held + chunk;
    if (text === "" || this.#secrets.length === 0) return text;
    this.#finder ??= finderFor(this.#secrets);
    let passed = "";
    let done = this.#marked;
    let match = this.#finder.next(text, 0);
    for (; match && (isLast || !match.isOpen); match = this.#finder.next(text, match.start + 1)) {
      if (match.end === match.start) continue;
      if (match.start >= done) passed += text.slice(done, match.start) + REDACTED;
      done = Math.max(done, match.end);
      this.hasReplaced = true;
    }
    const holdFrom = match?.start ?? text.length;
    this.#held = text.slice(holdFrom);
    this.#marked = Math.max(0, done - holdFrom);
    return passed + text.slice(done, holdFrom);
  }
}

/** Returns a value with these secrets replaced in all of its strings, keys and numbers. */
export function redact<T>(value: T, secrets: string[]): T {
  return secrets.length === 0 ? value : redactWith(value, secrets, new Redactor(secrets));
}

export function redactWith<T>(value: T, secrets: string[], redactor: TextFilter): T {
  const visit = (part: unknown): unknown => {
    if (typeof part === "string") return redactor.end(part);
    if (typeof part === "number") return secrets.includes(String(part)) ? REDACTED : part;
    if (Array.isArray(part)) return part.map(visit);
    if (!isObject(part)) return part;
    return Object.fromEntries(Object.entries(part).map(([key, member]) => [redactor.end(key), visit(member)]));
  };
  return visit(value) as T;
}
