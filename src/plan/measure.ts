import { MAX_NESTING } from "./limits.ts";

export function nestsTooDeep(value: unknown, room: number = MAX_NESTING): boolean {
  if (typeof value !== "object" || value === null) return false;
  return (
    room === 0 || (Array.isArray(value) ? value : Object.values(value)).some((member) => nestsTooDeep(member, room - 1))
  );
}

/**
 * Returns the bytes that a value takes as JSON. It stops counting once past `limit`, because a value whose parts are
 * shared can be far larger as text than it is in memory.
 */
export function jsonBytes(value: unknown, limit: number): number {
  if (typeof value !== "object" || value === null) return Buffer.byteLength(JSON.stringify(value));
  const isList = Array.isArray(value);
  let bytes = 1;
  for (const key of Object.keys(value)) {
    const member = (value as Record<string, unknown>)[key];
    if (member === undefined) continue;
    bytes += (isList ? 1 : jsonBytes(key, limit) + 2) + jsonBytes(member, limit - bytes);
    if (bytes > limit) break;
  }
  return Math.max(bytes, 2);
}
