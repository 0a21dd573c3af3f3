import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../../base/errors.ts";
import { NonRetryableError } from "./errors.ts";
import { LongList } from "./long-list.ts";
import { isPlain } from "./plain.ts";

/** Turns inputs, results and signals into text and back. `JSON`, superjson and devalue all fit. */
export interface Serializer {
  stringify(value: unknown): string;
  parse(text: string): unknown;
}

/** PostgreSQL is sent a value inside JSON, which can double it, and V8's longest string is 512 MiB. */
export const MAX_VALUE_BYTES: number = 200 * 2 ** 20;

/** V8's words for a text that is past its own limit. */
const TOO_LONG = "Invalid string length";

/** Stores only what comes back the same, so that a replay never sees a value other than the one that was given. */
export class Values {
  readonly #serializer: Serializer;

  constructor(serializer: Serializer) {
    this.#serializer = serializer;
  }

  /** `what` begins the message of a refusal. */
  encode(value: unknown, what: string): string | undefined {
    if (value === undefined) return undefined;
    try {
      const text = this.#serializer.stringify(value) as string | undefined;
      if (Buffer.byteLength(String(text)) > MAX_VALUE_BYTES) throw new RangeError(TOO_LONG);
      // JSON escapes both.
      if (this.#serializer !== JSON && /[\0\p{Cs}]/u.test(String(text)))
        throw new Error("the serializer's text holds a NUL or half of a surrogate pair");
      // To read a large value back would double it in memory.
      if (this.#serializer === JSON && isJson(value)) return text;
      const harm = damage(value, this.decode(text), new Set());
      if (harm !== undefined) throw new Error(`value${harm}, which would not come back the same`);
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

  /** The same, for a value that may be a long list, whose text is then never made whole. */
  encodeLazily(value: unknown, what: string): string | LongList | undefined {
    const list = this.#serializer === JSON && Array.isArray(value) ? asLongList(value) : undefined;
    return list && list.bytes <= MAX_VALUE_BYTES ? list : this.encode(value, what);
  }

  decode(text: string | undefined): unknown {
    return text === undefined ? undefined : this.#serializer.parse(text);
  }
}

/** A cycle overflows the stack here, and is then refused in plain words by `encode`. */
function asLongList(list: unknown[]): LongList | undefined {
  try {
    return isJson(list) ? LongList.of(list) : undefined;
  } catch {
    return undefined;
  }
}

/** Whether JSON is sure to keep it. */
function isJson(value: unknown): boolean {
  if (typeof value !== "object" || value === null)
    return value === null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value);
  if ("toJSON" in value) return false;
  const members = Array.isArray(value) ? value : isPlain(value) && Object.values(value);
  return members !== false && members.every((each) => each === undefined || isJson(each));
}

/** Where the copy first differs, and what stands there. Undefined may go missing as a key's value, or become null. */
function damage(value: unknown, copy: unknown, seen: Set<unknown>): string | undefined {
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
    const harm = damage(inside[key], copied[key], seen);
    if (harm !== undefined) return (isList ? `[${key}]` : `.${key}`) + harm;
  }
  seen.delete(value);
  return undefined;
}

function describe(value: unknown): string {
  if (typeof value === "number") return String(value);
  return `of the type ${Object(value).constructor?.name}`;
}
