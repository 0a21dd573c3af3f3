import { parseDuration } from "../../base/duration.ts";
import { isObject, type Json } from "../../base/json.ts";
import { schemaErrors } from "../../base/schema.ts";
import { MAX_PARAMS, MAX_TEXT_BYTES } from "../limits.ts";
import { defaultOf } from "../params.ts";
import type { Binding, Param, Schema } from "../plan.ts";
import { isReference } from "../reference.ts";
import type { Code } from "../report.ts";
import type { Location, Position, SourceFile } from "../source.ts";
import type { UnitSource, WorkflowSource } from "../syntax/format.ts";
import { count, quote } from "../words.ts";
import { checkReference } from "./results.ts";
import { checkSchema } from "./schemas.ts";
import type { Scope } from "./scope.ts";

const TEMPLATE = /\$\{\{|\{\{ ?(params|steps|inputs|item)\b|\$\{(params|steps|inputs)\./;
export const MENTIONS_SECRET: RegExp = /\$\{+ *secrets?\W/;
const SUSPICIOUSLY_SHORT_MS = 100;

export function readDuration(duration: string | number, at: Location, least = 0): number {
  const ms = parseDuration(duration);
  if (ms !== undefined && ms >= least && Number.isSafeInteger(ms)) return ms;
  at.error(
    `is not a duration${least > 0 ? " above zero" : ""}`,
    "Write milliseconds, or text such as 30s, 10m or 1h30m.",
  );
  return least;
}

/** Returns milliseconds, null for no limit, or undefined if the key is not set. */
export function readTimeout(timeout: UnitSource["timeout"], at: Location): number | null | undefined {
  if (timeout === undefined) return undefined;
  if (timeout === null || timeout === "none") return null;
  if (typeof timeout === "number" && timeout > 0 && timeout < SUSPICIOUSLY_SHORT_MS) {
    at.warn(`is ${timeout} milliseconds`, `For seconds, write ${timeout}s.`);
  }
  return readDuration(timeout, at, 1);
}

/** Checks text that is handed to a process. */
export function checkArgument(text: string, at: Location): string {
  if (text.includes("\0")) at.error("holds a NUL character, which no process can be given", "Remove it.");
  if (MENTIONS_SECRET.test(text)) {
    at.warn("names a secret, which only `env` can do", `Write env: { NAME: "\${secret:NAME}" }, and use "$NAME" here.`);
  } else if (TEMPLATE.test(text)) {
    const fix = "Commands read $PAWL_PARAM_<name>, $PAWL_ITEM and $PAWL_CONTEXT; `env` takes { from: <reference> }.";
    at.warn("looks like a template, and is used exactly as written", fix);
  }
  return text;
}

/** Checks text that is sent to a model. */
export function checkProse(text: string, what: string, at: Position, source: SourceFile): string {
  const bytes = Buffer.byteLength(text);
  if (bytes > MAX_TEXT_BYTES) {
    const fix = "Keep long material in a file, and tell the agent to read it.";
    source.error(at, `${what} is ${count(bytes)} bytes; the limit is ${count(MAX_TEXT_BYTES)}`, fix);
  }
  if (TEMPLATE.test(text)) {
    const fix = "The params, the item and the inputs are attached for the model: mention them by name.";
    source.warn(at, `${what} seems to hold a template, and is sent exactly as written`, fix);
  }
  return text;
}

function readParam(declared: Schema, at: Location): Param {
  if (typeof declared === "boolean") return { schema: declared, required: false };
  const { required, ...rest } = declared;
  const param = {
    schema: checkSchema(typeof required === "boolean" ? rest : declared, at),
    required: required === true,
  };
  const fallback = defaultOf(param);
  const [error] = fallback === undefined ? [] : schemaErrors(param.schema, fallback);
  if (error)
    at.in("default").error(`does not fit its own schema: ${error}`, "Change the default, or quote it if it is text.");
  return param;
}

export function readParams(declared: WorkflowSource["params"], at: Location): Record<string, Param> {
  const entries = Object.entries(declared ?? {});
  if (entries.length > MAX_PARAMS) {
    at.error(`has ${entries.length} entries; the limit is ${MAX_PARAMS}`, "Group some of them into one object.");
  }
  return Object.fromEntries(entries.map(([name, schema]) => [name, readParam(schema, at.in(name))]));
}

function holdsReference(value: Json): boolean {
  if (typeof value !== "object" || value === null) return false;
  const from = isObject(value) ? value.from : undefined;
  return (typeof from === "string" && isReference(from)) || Object.values(value).some(holdsReference);
}

/** Reads a literal or `{ from }`. Returns the binding and the schema of its value. */
export function readBinding(value: Json, at: Location, scope: Scope, item?: Schema, code?: Code): [Binding, Schema] {
  if (isObject(value) && "from" in value && Object.keys(value).length === 1) {
    const from = typeof value.from === "string" ? value.from : JSON.stringify(value.from);
    return [{ from }, checkReference(from, at.in("from"), scope, item, code)];
  }
  if (holdsReference(value)) {
    at.error("mixes a reference with other data", "Write a literal, or exactly { from: <reference> }.", code);
  } else if (typeof value === "string" && value !== "item" && isReference(value)) {
    at.warn(`is the text ${quote(value)}`, `For that value, write { from: ${value} }.`);
  } else if (typeof value === "string" && code && TEMPLATE.test(value)) {
    at.warn("looks like a template, and is passed exactly as written", "Write { from: <reference> }.");
  }
  return [{ value }, true];
}
