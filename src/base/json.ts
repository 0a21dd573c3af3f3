import { hash } from "node:crypto";

/** Any value that JSON can represent. */
export type Json = null | boolean | number | string | Json[] | JsonObject;
/** An object whose members are all JSON values. */
export type JsonObject = { [key: string]: Json };

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function sortKeys(_key: string, value: unknown): unknown {
  if (!isObject(value)) return value;
  // With no prototype, `__proto__` is a key like any other.
  const sorted: Record<string, unknown> = Object.create(null);
  for (const key of Object.keys(value).sort()) sorted[key] = value[key];
  return sorted;
}

/**
 * Serializes a value with sorted keys, so that equal values have equal text. A member for which `keepsOrder` returns
 * true is left unsorted, with all that it contains.
 */
export function canonicalJson(
  value: unknown,
  keepsOrder?: (holder: Record<string, unknown>, key: string) => boolean,
): string {
  if (!keepsOrder) return JSON.stringify(value, sortKeys);
  const unsorted = new WeakSet<object>();
  return JSON.stringify(value, function (this: Record<string, unknown>, key, member) {
    if (typeof member !== "object" || member === null) return member;
    if (!unsorted.has(this) && !keepsOrder(this, key)) return sortKeys(key, member);
    // Mark a copy, because the same object may also appear somewhere that must be sorted.
    const copy = Array.isArray(member) ? [...member] : { ...member };
    unsorted.add(copy);
    return copy;
  });
}

export function sha256(content: string | Uint8Array): string {
  return hash("sha256", content);
}

/** Returns a 96-bit hash of a value, which is short enough to store with every step. */
export function fingerprint(value: unknown): string {
  return hash("sha256", canonicalJson(value), "base64url").slice(0, 16);
}

/** Converts a value to the text that commands and routes see: a string is unchanged, and anything else becomes JSON. */
export function asText(value: Json): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** Returns whether an integer would be printed with other digits, once it has been read as a double. */
function losesDigits(integer: string): boolean {
  const [printed = ""] = Number(integer).toExponential().split("e");
  return printed.replace(".", "").padEnd(integer.length, "0") !== integer;
}

/** Returns the first integer in a JSON text that parsing would round, as it would a 64-bit id. */
function roundedInteger(text: string): string | undefined {
  if (!/\d{16}/.test(text)) return undefined;
  let inString = false;
  for (const [token] of text.matchAll(/\\.|"|\d[\d.eE+-]*/g)) {
    if (token === '"') inString = !inString;
    else if (!inString && /^\d{16,}$/.test(token) && losesDigits(token)) return token.slice(0, 40);
  }
  return undefined;
}

/** Works like `JSON.parse`, but throws a RangeError instead of rounding a large integer. */
export function parseExact(text: string): Json {
  const value = JSON.parse(text);
  const rounded = roundedInteger(text);
  if (rounded === undefined) return value;
  throw new RangeError(`the number ${rounded} would lose digits. Put it in quotes, as a string.`);
}
