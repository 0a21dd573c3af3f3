import { createHash } from "node:crypto";

export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function sortKeys(_key: string, value: unknown): unknown {
  return isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}

/** JSON in which equal values have equal text, whatever the order of their keys. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, sortKeys);
}

export function sha256(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

/** 96 bits that stand for a value: short enough to store with every step. */
export function fingerprint(value: unknown): string {
  return createHash("sha256").update(canonicalJson(value)).digest().toString("base64url", 0, 12);
}

/** A value as commands and routes see it: a string as it is, anything else as JSON. */
export function asText(value: Json): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}
