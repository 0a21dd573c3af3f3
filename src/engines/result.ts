import { messageOf } from "../base/errors.ts";
import { type Json, parseExact } from "../base/json.ts";
import { schemaErrors } from "../base/schema.ts";
import { MAX_NESTING, MAX_RESULT_BYTES } from "../plan/limits.ts";
import type { Schema } from "../plan/plan.ts";
import type { Outcome, UnitFailure } from "../process/unit.ts";

export interface ResultShape {
  output?: Schema;
  lines?: boolean;
}

export function resultTooLarge(): { ok: false } & UnitFailure {
  const message = `The result is larger than the limit of ${MAX_RESULT_BYTES / 2 ** 20} MiB. Write it to a file, and give that file's path.`;
  return { ok: false, reason: "result_too_large", message };
}

function withoutTrailingNewlines(text: string): string {
  let end = text.length;
  while (text[end - 1] === "\n") end -= text[end - 2] === "\r" ? 2 : 1;
  return text.slice(0, end);
}

/** Why a parsed value could not be stored and given back as it is. */
function problemOf(value: Json, depth: number): string | undefined {
  if (typeof value === "number" && !Number.isFinite(value)) return "holds a number that is too large";
  if (typeof value !== "object" || value === null) return undefined;
  if (depth === MAX_NESTING) return `is nested more than ${MAX_NESTING} deep`;
  for (const part of Array.isArray(value) ? value : Object.values(value)) {
    const problem = problemOf(part, depth + 1);
    if (problem) return problem;
  }
  return undefined;
}

function parse(text: string): Outcome<Json> {
  let value: Json;
  try {
    value = parseExact(text.trim());
  } catch (error) {
    if (error instanceof RangeError)
      return { ok: false, reason: "parse_error", message: `The output cannot be kept: ${error.message}` };
    const why = text.trim() === "" ? "it is empty" : messageOf(error);
    return { ok: false, reason: "parse_error", message: `The output is not exactly one JSON value: ${why}` };
  }
  const problem = problemOf(value, 0);
  return problem ? { ok: false, reason: "parse_error", message: `The output ${problem}.` } : { ok: true, value };
}

/** Whether a schema takes text as it is, and not as JSON. */
export function takesText(output: Schema | undefined): boolean {
  return output === undefined || (typeof output === "object" && output.type === "string");
}

function read(text: string, { output, lines }: ResultShape): Outcome<Json> {
  if (lines) return { ok: true, value: text.split(/\r?\n/).filter((line) => line !== "") };
  if (!takesText(output)) return parse(text);
  const value = withoutTrailingNewlines(text);
  return { ok: true, value: value === "" && output === undefined ? null : value };
}

/** Makes a unit's result from what a command printed or a model said. */
export function toResult(text: string, shape: ResultShape): Outcome<Json> {
  if (Buffer.byteLength(text) > MAX_RESULT_BYTES) return resultTooLarge();
  const result = read(text, shape);
  const errors = result.ok && shape.output !== undefined ? schemaErrors(shape.output, result.value) : [];
  if (errors.length === 0) return result;
  return { ok: false, reason: "validation_error", message: `The output does not fit its schema: ${errors.join("; ")}` };
}
