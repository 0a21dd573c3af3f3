// Readers for JSON that another program wrote: a part of the wrong type reads as empty.
import { isObject } from "../base/json.ts";

/** A JSON object whose members have not been checked. */
export type Fields = Record<string, unknown>;

/** Parses JSON, and returns undefined for text that is not JSON. */
export function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Serializes a value. It returns "" for one that `JSON.parse` could read but that is nested too deep to write. */
export function written(value: unknown, write: (value: unknown) => string = JSON.stringify): string {
  try {
    return write(value) ?? "";
  } catch {
    return "";
  }
}

/** Reads a number or a numeric string, and returns NaN for anything else. */
export function number(value: unknown): number {
  return typeof value === "number" || typeof value === "string" ? Number(value) : Number.NaN;
}

export function fields(value: unknown): Fields {
  return isObject(value) ? value : {};
}

export function records(value: unknown): Fields[] {
  return Array.isArray(value) ? value.map(fields) : [];
}

export function string(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function sum(...counts: unknown[]): number {
  return counts.reduce<number>(
    (total, count) => (Number.isSafeInteger(count) ? total + Math.max(0, Number(count)) : total),
    0,
  );
}

/** A message's content is a string, or a list of blocks of which some are text. */
export function textOf(content: unknown): string {
  const blocks = records(content).filter((block) => block.type === "text");
  return string(content) + blocks.map((block) => string(block.text)).join("");
}

/** The start of a text as one line, for a message or a status. */
export function excerpt(text: string, length: number): string {
  const line = text.replace(/[\s\p{Cc}]+/gu, " ").trim();
  return line.length > length ? `${line.slice(0, length - 1)}…` : line;
}
