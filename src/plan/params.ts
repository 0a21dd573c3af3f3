import { PawlError } from "../base/errors.ts";
import { isObject, type Json, type JsonObject } from "../base/json.ts";
import { schemaErrors } from "../base/schema.ts";
import { findCredential } from "./credentials.ts";
import { MAX_NESTING } from "./limits.ts";
import { nestsTooDeep } from "./measure.ts";
import type { Param, Plan, Schema } from "./plan.ts";
import { quote, suggest } from "./words.ts";

type Declared = Pick<Plan, "name" | "params">;

export function defaultOf({ schema }: Param): Json | undefined {
  return typeof schema === "boolean" ? undefined : schema.default;
}

export function mustBeGiven(param: Param): boolean {
  return param.required && defaultOf(param) === undefined;
}

function valueErrors(schema: Schema, value: Json): string[] {
  return nestsTooDeep(value) ? [`$: nests more than ${MAX_NESTING} levels deep`] : schemaErrors(schema, value);
}

/** Returns what is wrong with giving `value` for the param `name`. */
export function paramErrors(plan: Declared, name: string, value: Json | undefined): string[] {
  if (!Object.hasOwn(plan.params, name)) {
    return [`${plan.name} has no param ${quote(name)}. ${suggest(name, Object.keys(plan.params))}`];
  }
  const { schema } = plan.params[name] as Param;
  return value === undefined ? [] : valueErrors(schema, value).map((error) => `params.${name}${error.slice(1)}`);
}

/** Validates the given params and adds the defaults. Returns the params that a run starts with. */
export function resolveParams(plan: Declared, given: JsonObject, code = "PARAMS_INVALID"): JsonObject {
  const absent = Object.entries(plan.params).filter(([name]) => !Object.hasOwn(given, name));
  const missing = absent.filter(([, param]) => mustBeGiven(param)).map(([name]) => name);
  const errors = [
    ...Object.entries(given).flatMap(([name, value]) => paramErrors(plan, name, value)),
    ...missing.map((name) => `${plan.name} needs the param ${quote(name)}.`),
  ];
  if (errors.length > 0) {
    const flags = missing.map((name) => `-p ${name}=<value>`).join(" ");
    throw new PawlError(code, errors.join("\n"), flags && code === "PARAMS_INVALID" ? { hint: `Add ${flags}` } : {});
  }
  const defaults = absent.map(([name, param]) => [name, defaultOf(param)]).filter(([, value]) => value !== undefined);
  const params = { ...Object.fromEntries(defaults), ...given };
  // Params that a parent binds are not checked for credentials, because the parent's run has already stored them.
  const credential = code === "PARAMS_INVALID" ? findCredential(plan.params, params) : undefined;
  if (credential) throw new PawlError(code, credential.message, { hint: credential.hint });
  return params;
}

function parseJson(text: string): Json | undefined {
  try {
    // A number that would lose digits stays text, which a numeric schema then refuses.
    return JSON.parse(text, (_key, value) => {
      const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
      if (isRounded || (Math.abs(value) === Infinity && typeof value === "number")) throw new RangeError();
      return value;
    });
  } catch {
    return undefined;
  }
}

/** Returns what one flag could mean, most literal first. */
function interpretations(value: string | true): Json[] {
  if (value === true) return [true];
  const parsed = parseJson(value);
  return parsed === undefined ? [value] : [value, parsed];
}

function fits(schema: Schema, value: Json): boolean {
  return valueErrors(schema, value).length === 0;
}

function allows(schema: Schema, type: string): boolean {
  return typeof schema !== "boolean" && [schema.type].flat().includes(type);
}

/** Returns the first option that fits the schema, or else the one that will give the most useful errors. */
function choose(schema: Schema, options: Json[]): Json {
  const fitting = options.findIndex((option) => fits(schema, option));
  return options.at(fitting >= 0 ? fitting : allows(schema, "string") ? 0 : -1) as Json;
}

function convert(schema: Schema, values: (string | true)[]): Json {
  const items = (isObject(schema) ? (schema.items ?? true) : true) as Schema;
  const list = values.map((value) => choose(items, interpretations(value)));
  if (values.length > 1) return list;
  const options = interpretations(values[0] as string | true);
  // A list with a JSON typo must not be accepted as a list of one string.
  const givenAsList = options.some(
    (option) => Array.isArray(option) || (typeof option === "string" && /^\s*\[\s*["'{]/.test(option)),
  );
  const mayWrap = !givenAsList && (allows(schema, "array") || fits(schema, list));
  return choose(schema, mayWrap ? [...options, list] : options);
}

/**
 * Converts command-line flags to values, by each param's schema. `resolveParams` then refuses any that are unknown or
 * invalid.
 */
export function paramsFromText(plan: Declared, flags: { name: string; value: string | true }[]): JsonObject {
  const valuesByName = new Map<string, (string | true)[]>();
  for (const flag of flags) {
    const name = flag.name.replaceAll("-", "_");
    const values = valuesByName.get(name) ?? [];
    values.push(flag.value);
    valuesByName.set(name, values);
  }
  const converted = Array.from(valuesByName, ([name, values]) => {
    const schema = Object.hasOwn(plan.params, name) ? (plan.params[name] as Param).schema : true;
    return [name, convert(schema, values)];
  });
  return Object.fromEntries(converted);
}

/** Converts what a person typed to a value of this schema, if it can be read as one. */
export function valueFromText(schema: Schema, text: string): Json {
  return convert(schema, [text]);
}
