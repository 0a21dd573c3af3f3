import { createContext, Script } from "node:vm";
import { dereference, format, type OutputUnit, Validator } from "@cfworker/json-schema";
import { messageOf } from "./errors.ts";
import type { Json, JsonObject } from "./json.ts";

type Schema = JsonObject | boolean;
type Part = ReturnType<typeof dereference>[string];

const MAX_ERRORS = 10;
const MAX_MESSAGE_LENGTH = 200;
// A larger value gets only its first error, because listing them all would cost far more than the value itself.
const MAX_LISTED_VALUE_LENGTH = 65_536;
// An error under one of these keywords only introduces the more specific errors after it.
const PARENT_KEYWORDS =
  /^(\$ref|\$dynamicRef|allOf|if|(pattern|additional|unevaluated)?properties|(prefix|unevaluated)?items)$/i;

/**
 * The processor time allowed for validating one value. A large value gets one more millisecond per `CHARACTERS_PER_MS`.
 */
const TIME_LIMIT_MS = 500;
const CHARACTERS_PER_MS = 1000;

const validators = new WeakMap<JsonObject, { first: Validator; every: Validator; hasPatterns: boolean }>();
let timed: { script: Script; context: { check?: () => unknown } } | undefined;

/**
 * Runs `check` with a time limit. A backtracking regular expression blocks timers and signals, so only a `vm` timeout
 * can stop it.
 */
function withinTime<Result>(ms: number, check: () => Result): Result {
  timed ??= { script: new Script("check()"), context: createContext({}) };
  for (;;) {
    const before = process.cpuUsage();
    timed.context.check = check;
    try {
      return timed.script.runInContext(timed.context, { timeout: ms });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
      // Try again if the time went to sleep or to other programs, since the pattern was not at fault.
      if (process.cpuUsage(before).user / 1000 < ms / 10) continue;
      throw new Error(`a pattern took more than ${ms} ms on it. Rewrite any repetition inside another, as in (a+)+`);
    } finally {
      timed.context.check = undefined;
    }
  }
}

/** The validator annotates the schema that it is given, so it gets a deep copy with no shared objects. */
function copyOf(schema: JsonObject): JsonObject {
  return JSON.parse(JSON.stringify(schema));
}

function violationsOf(schema: JsonObject, value: Json): OutputUnit[] {
  let pair = validators.get(schema);
  if (!pair) {
    const copy = copyOf(schema);
    const hasPatterns = /"(pattern|patternProperties|format)":/.test(JSON.stringify(copy));
    pair = { first: new Validator(copy, "2020-12", true), every: new Validator(copy, "2020-12", false), hasPatterns };
    validators.set(schema, pair);
  }
  const { first, every, hasPatterns } = pair;
  const check = (): OutputUnit[] => {
    const { valid, errors } = first.validate(value);
    return valid || JSON.stringify(value).length > MAX_LISTED_VALUE_LENGTH ? errors : every.validate(value).errors;
  };
  if (!hasPatterns) return check();
  return withinTime(TIME_LIMIT_MS + Math.floor(JSON.stringify(value).length / CHARACTERS_PER_MS), check);
}

function describe({ instanceLocation, keyword, error }: OutputUnit): string {
  const path = instanceLocation
    .split("/")
    .slice(1)
    .map((part) => decodeURIComponent(part).replaceAll("~1", "/").replaceAll("~0", "~"))
    .map((part) => (/^\d+$/.test(part) ? `[${part}]` : `.${part}`))
    .join("");
  const text = (keyword === "false" ? "is not allowed" : error)
    .replace(/^Instance type "(\w+)" is invalid\. Expected (.*)/, "expected $2 Found $1")
    .replace(". Found", ", found")
    .replace(/^Instance |\.$/g, "");
  const message = `$${path}: ${text}`;
  return message.length > MAX_MESSAGE_LENGTH ? `${message.slice(0, MAX_MESSAGE_LENGTH)}…` : message;
}

/**
 * Validates a value against a JSON Schema (2020-12). Returns the first few errors, each with its path, or an empty
 * list.
 */
export function schemaErrors(schema: Schema, value: Json): string[] {
  if (typeof schema === "boolean") return schema ? [] : ["$: is not allowed"];
  try {
    const violations = violationsOf(schema, value);
    const causes = violations.filter(({ keyword }) => !PARENT_KEYWORDS.test(keyword));
    return [...new Set((causes.length > 0 ? causes : violations).slice(0, MAX_ERRORS).map(describe))];
  } catch (error) {
    return [`$: cannot be checked against the schema (${messageOf(error).split("\n")[0]})`];
  }
}

/** Returns the `$ref`s and `$dynamicRef`s that lead nowhere in the schema itself. Throws when its ids are malformed. */
export function danglingRefs(schema: JsonObject): string[] {
  const lookup = dereference(copyOf(schema));
  const dangling = new Set<string>();
  for (const part of Object.values(lookup)) {
    if (typeof part === "boolean") continue;
    if (part.$ref !== undefined && lookup[part.__absolute_ref__ ?? ""] === undefined) dangling.add(part.$ref);
    if (part.$dynamicRef !== undefined && lookup[part.__absolute_dynamic_ref__ ?? ""] === undefined) {
      dangling.add(part.$dynamicRef);
    }
  }
  return [...dangling];
}

/**
 * Returns the largest number of subschemas that one value is checked against. References multiply that number, and a
 * cycle makes it infinite.
 */
export function maxChecksPerValue(schema: JsonObject): number {
  const lookup = dereference(copyOf(schema));
  const counts = new Map<Part, number>();
  function countOf(part: Part | undefined): number {
    if (typeof part !== "object") return 0;
    if (!counts.has(part)) {
      counts.set(part, Number.POSITIVE_INFINITY);
      const { allOf = [], anyOf = [], oneOf = [], dependentSchemas = {} } = part;
      const referred = [part.__absolute_ref__, part.__absolute_dynamic_ref__].map((uri) => uri && lookup[uri]);
      const inPlace = [
        referred,
        allOf,
        anyOf,
        oneOf,
        Object.values(dependentSchemas),
        part.not,
        part.if,
        part.then,
        part.else,
      ];
      counts.set(
        part,
        inPlace.flat().reduce((sum: number, each) => sum + countOf(each as Part), 1),
      );
    }
    return counts.get(part) as number;
  }
  return Object.values(lookup).reduce((most: number, part) => Math.max(most, countOf(part)), 0);
}

export function isKnownFormat(name: string): boolean {
  return Object.hasOwn(format, name);
}
