import { messageOf } from "../../base/errors.ts";
import { asText, isObject, type Json, type JsonObject } from "../../base/json.ts";
import { danglingRefs, isKnownFormat, maxChecksPerValue } from "../../base/schema.ts";
import { MAX_SCHEMA_CHECKS, MAX_TEXT_BYTES } from "../limits.ts";
import { jsonBytes } from "../measure.ts";
import type { Schema } from "../plan.ts";
import type { Location } from "../source.ts";
import { count, nearest, quote, suggest } from "../words.ts";

// The validator accepts any object as a schema, so a misspelt or mistyped keyword would silently check nothing. Each
// keyword is therefore checked here, where an error can point at its line.

const TYPES = ["string", "number", "integer", "boolean", "null", "array", "object"];
const DRAFT = /^https?:\/\/json-schema\.org\/(draft\/20(20-12|19-09)|draft-07)\/schema#?$/;
const RETIRED: Record<string, string> = {
  additionalItems: "Use prefixItems and items.",
  dependencies: "Use dependentRequired or dependentSchemas.",
  $recursiveRef: "Use $dynamicRef.",
  $recursiveAnchor: "Use $dynamicAnchor.",
  id: "Use $id, or put it under `properties`.",
  nullable: 'Add "null" to `type`.',
};

/** Reports what is wrong with a keyword's value. */
type Rule = (value: Json, at: Location) => void;

function must(be: string, test: (value: Json) => boolean): Rule {
  return (value, at) => test(value) || at.error(`must be ${be}`, "See JSON Schema 2020-12 for this keyword.");
}

function eachOf(kind: "list" | "mapping", rule: Rule, nameRule?: Rule): Rule {
  return (value, at) => {
    if (kind === "list" ? !Array.isArray(value) || value.length === 0 : !isObject(value)) {
      at.error(
        `must be a ${kind === "list" ? "list with an entry" : kind}`,
        "See JSON Schema 2020-12 for this keyword.",
      );
      return;
    }
    for (const [name, member] of Object.entries(value as JsonObject)) {
      nameRule?.(name, at.in(name));
      rule(member, at.in(kind === "list" ? Number(name) : name));
    }
  };
}

const isText = (value: Json): value is string => typeof value === "string";
const names = must("a list of property names", (value) => Array.isArray(value) && value.every(isText));

function checkPattern(value: Json, at: Location): void {
  try {
    if (isText(value)) new RegExp(value, "u");
    else at.error("must be text", "Put it in quotes.");
  } catch (error) {
    const reason = messageOf(error).split(": ").at(-1);
    at.error(`is not a valid regular expression (${reason})`, "Write it as JavaScript's /…/u would take it.");
  }
}

function checkType(value: Json, at: Location): void {
  const types = [value].flat();
  if (types.length === 0) at.error("must not be empty", suggest("", TYPES));
  for (const type of types) {
    if (type === null) at.error("holds YAML's null, not the type's name", 'Write "null" in quotes.');
    else if (!TYPES.includes(type as string))
      at.error(`has no type ${quote(asText(type))}`, suggest(asText(type), TYPES));
  }
}

function checkFormat(value: Json, at: Location): void {
  if (!isText(value)) at.error("must be text", "Write a format such as date-time or uri.");
  else if (!isKnownFormat(value)) at.warn("is not a format that Pawl can check", "Use `pattern` to enforce it.");
}

const RULES: [keywords: string, rule: Rule][] = [
  ["items contains additionalProperties unevaluatedItems unevaluatedProperties propertyNames", checkKeywords],
  ["not if then else contentSchema", checkKeywords],
  ["allOf anyOf oneOf prefixItems", eachOf("list", checkKeywords)],
  ["properties dependentSchemas $defs definitions", eachOf("mapping", checkKeywords)],
  ["patternProperties", eachOf("mapping", checkKeywords, checkPattern)],
  ["dependentRequired", eachOf("mapping", names)],
  ["required", names],
  ["type", checkType],
  ["pattern", checkPattern],
  ["format", checkFormat],
  ["enum examples", must("a list", Array.isArray)],
  ["minimum maximum exclusiveMinimum exclusiveMaximum", must("a number", (value) => typeof value === "number")],
  ["multipleOf", must("a number above 0", (value) => typeof value === "number" && value > 0)],
  [
    "minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties",
    must("a whole number of 0 or more", (value) => Number.isInteger(value) && (value as number) >= 0),
  ],
  ["uniqueItems deprecated readOnly writeOnly", must("true or false", (value) => typeof value === "boolean")],
  ["title description contentEncoding contentMediaType $comment $id $anchor $dynamicAnchor", must("text", isText)],
  ["$ref $dynamicRef", must("text, in quotes if it starts with #", (value) => isText(value) && value !== "")],
  ["$schema", must("the URL of draft 2020-12, 2019-09 or 7", (value) => isText(value) && DRAFT.test(value))],
  ["const default $vocabulary", () => {}],
];
const KEYWORDS = new Map(RULES.flatMap(([keywords, rule]) => keywords.split(" ").map((each) => [each, rule] as const)));

/**
 * JSON Schema treats unknown keywords as annotations. Pawl reports an error for one that is clearly meant to check
 * something, and warns of the rest.
 */
function reportUnknown(keyword: string, value: Json, at: Location): void {
  const near = nearest(keyword, KEYWORDS.keys());
  const message = "is not a keyword of JSON Schema 2020-12, and would check nothing";
  if (Object.hasOwn(RETIRED, keyword)) at.error(message, RETIRED[keyword]);
  else if (isObject(value) && "type" in value) at.error(message, "Put it under `properties`.");
  else if (near) at.error(message, `Did you mean ${quote(near)}? To keep it as a note, start it with x-.`);
  else at.warn(message, "Remove it, or start it with x- to keep it as a note.");
}

function checkKeywords(schema: Json, at: Location): void {
  if (typeof schema === "boolean") return;
  if (!isObject(schema)) {
    at.error("must be a JSON Schema", "Write a mapping, such as { type: string }.");
    return;
  }
  for (const [keyword, value] of Object.entries(schema)) {
    const rule = KEYWORDS.get(keyword);
    if (rule) rule(value, at.in(keyword));
    else if (!keyword.startsWith("x-")) reportUnknown(keyword, value, at.in(keyword));
  }
}

function checkRefs(schema: JsonObject, at: Location): void {
  try {
    for (const ref of danglingRefs(schema)) {
      at.error(`refers to ${quote(ref)}, which is not in it`, "Nothing is fetched: put that schema under $defs.");
    }
    if (maxChecksPerValue(schema) > MAX_SCHEMA_CHECKS) {
      const message = `would check one value against more than ${count(MAX_SCHEMA_CHECKS)} of its parts`;
      at.error(message, "Its references form a cycle, or repeat too often. Refer to each part once.");
    }
  } catch (error) {
    at.error(`has a malformed id or reference (${messageOf(error)})`, "Fix the $id or $ref.");
  }
}

export function checkSchemaSize(schema: Schema, at: Location): boolean {
  if (jsonBytes(schema, MAX_TEXT_BYTES) <= MAX_TEXT_BYTES) return true;
  at.error(`is a schema of more than ${count(MAX_TEXT_BYTES)} bytes`, "Shorten it; $defs lets it share parts.");
  return false;
}

/** Reports whatever in a user's schema is invalid, or could not be enforced. */
export function checkSchema<S extends Schema | undefined>(schema: S, at: Location): S {
  if (typeof schema === "object" && checkSchemaSize(schema, at)) {
    checkKeywords(schema, at);
    if (JSON.stringify(schema).includes('"$')) checkRefs(schema, at);
  }
  return schema;
}

/**
 * Returns a schema for the values that fit both. The first schema stays at the top level, because engines read that
 * level.
 */
export function bothSchemas(first: Schema, second: Schema): Schema {
  if (typeof first === "boolean") return first && second;
  if (typeof second === "boolean") return second && first;
  if (JSON.stringify(first) === JSON.stringify(second)) return first;
  // The second schema gets its own `$id`, so that its `#/…` references still point into it.
  const nested = JSON.stringify(second).includes('"$') ? { $id: "urn:pawl:step-output", ...second } : second;
  const allOf = [...(Array.isArray(first.allOf) ? first.allOf : []), nested];
  return { ...(second.type !== undefined && { type: second.type }), ...first, allOf };
}
