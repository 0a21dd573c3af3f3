import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../../base/errors.ts";
import { NonRetryableError } from "./errors.ts";
import { LongList } from "./long-list.ts";
import { isPlain } from "./plain.ts";

/**
 * Converts inputs, results and signals to text and back. The default is `JSON`. Pass another to `open`, such as
 * superjson or devalue, to store values that JSON would change, such as a `Date` or a `Map`.
 *
 * @example
 * const pawl = await open({ database: "app.db", serializer: superjson });
 */
export interface Serializer {
  /** Converts a value to the text that is stored. */
  stringify(value: unknown): string;
  /** Converts stored text back to a value. */
  parse(text: string): unknown;
}

/** PostgreSQL is sent a value inside JSON, which can double it, and V8's longest string is 512 MiB. */
export const MAX_VALUE_BYTES: number = 200 * 2 ** 20;

/** V8's error message for a string that exceeds its limit. */
const TOO_LONG = "Invalid string length";

/** Serializes values, and refuses any that would not survive a round trip, so that a replay sees the same value. */
export class Values {
  readonly #serializer: Serializer;

  constructor(serializer: Serializer) {
    this.#serializer = serializer;
  }

  /** Serializes a value, or throws an error whose message begins with `what`. */
  encode(value: unknown, what: string): string | undefined {
    if (value === undefined) return undefined;
    try {
      const text = this.#serializer.stringify(value) as string | undefined;
      if (Buffer.byteLength(String(text)) > MAX_VALUE_BYTES) throw new RangeError(TOO_LONG);
      // JSON escapes these characters, so only other serializers need the check.
      if (this.#serializer !== JSON && /[\0\p{Cs}]/u.test(String(text)))
        throw new Error("the serializer's text holds a NUL or half of a surrogate pair");
      // Plain JSON skips the round trip, which would double a large value in memory.
      if (this.#serializer === JSON && isJson(value)) return text;
      const difference = firstDifference(value, this.decode(text), new Set());
      if (difference !== undefined) throw new Error(`value${difference}, which would not come back the same`);
      return text;
    } catch (cause) {
      const [why, hint] =
        messageOf(cause) === TOO_LONG
          ? [
              `it is larger than the limit of ${MAX_VALUE_BYTES / 2 ** 20} MiB`,
              "Write it to a file, and give that file's path.",
            ]
          : [messageOf(cause), "Use plain data, or give open() a serializer that keeps it."];
      throw new NonRetryableError(`${what} cannot be stored: ${why}`, { code: "VALUE_INVALID", hint });
    }
  }

  /** Like `encode`, but a long list becomes a `LongList`, so that its text is never in memory whole. */
  encodeLazily(value: unknown, what: string): string | LongList | undefined {
    const list = this.#serializer === JSON && Array.isArray(value) ? asLongList(value) : undefined;
    return list && list.bytes <= MAX_VALUE_BYTES ? list : this.encode(value, what);
  }

  decode(text: string | undefined): unknown {
    return text === undefined ? undefined : this.#serializer.parse(text);
  }
}

/** A cyclic list overflows the stack here. `encode` then refuses it with a clear message. */
function asLongList(list: unknown[]): LongList | undefined {
  try {
    return isJson(list) ? LongList.of(list) : undefined;
  } catch {
    return undefined;
  }
}

/** Whether a value is certain to survive a round trip through JSON. */
function isJson(value: unknown): boolean {
  if (typeof value !== "object" || value === null)
    return value === null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value);
  if ("toJSON" in value) return false;
  const members = Array.isArray(value) ? value : isPlain(value) && Object.values(value);
  return members !== false && members.every((each) => each === undefined || isJson(each));
}

/**
 * Describes the first place where the copy differs from the value. An undefined member may be dropped or become null.
 */
function firstDifference(value: unknown, copy: unknown, seen: Set<unknown>): string | undefined {
  if (value === copy || (value === undefined && copy === null) || seen.has(value)) return undefined;
  const isList = Array.isArray(value) && Array.isArray(copy);
  if (!isList && !(isPlain(value) && isPlain(copy)))
    return isDeepStrictEqual(value, copy) ? undefined : ` is ${describe(value)}`;
  const [inside, copied] = [value, copy] as Record<string, unknown>[] as [
    Record<string, unknown>,
    Record<string, unknown>,
  ];
  seen.add(value);
  for (const key of isList ? (value as unknown[]).keys() : Object.keys(inside)) {
    const difference = firstDifference(inside[key], copied[key], seen);
    if (difference !== undefined) return (isList ? `[${key}]` : `.${key}`) + difference;
  }
  seen.delete(value);
  return undefined;
}

function describe(value: unknown): string {
  if (typeof value === "number") return String(value);
  return `of the type ${Object(value).constructor?.name}`;
}
