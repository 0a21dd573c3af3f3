// Extracts the storable properties that a program or library has put on an error, such as `status`.
import type { JsonObject } from "../../base/json.ts";
import { isPlain } from "./plain.ts";

const MAX_FIELDS = 32;
const MAX_FIELD_LENGTH = 4096;

/** HTTP clients attach the whole request to their errors, and its credentials must not be stored. */
const CREDENTIAL = /auth(orization)?$|cookie|passw(or)?d|secret|credential|api[-_]?key|token$/i;

/** Returns an error's fields, without those in `except` and those that are too long, cyclic or instances of a class. */
export function fieldsOf(error: object, except: readonly string[]): JsonObject | undefined {
  const keys = Object.keys(error).filter((key) => !except.includes(key));
  const fields = keys.slice(0, MAX_FIELDS).flatMap((key) => {
    try {
      const text = JSON.stringify({ [key]: Reflect.get(error, key) }, onlyData);
      return text.length > MAX_FIELD_LENGTH ? [] : Object.entries(JSON.parse(text) as JsonObject);
    } catch {
      return [];
    }
  });
  return fields.length === 0 ? undefined : Object.fromEntries(fields);
}

function onlyData(key: string, value: unknown): unknown {
  if (CREDENTIAL.test(key)) return undefined;
  if (typeof value === "bigint") return String(value);
  return typeof value !== "object" || value === null || Array.isArray(value) || isPlain(value) ? value : undefined;
}
