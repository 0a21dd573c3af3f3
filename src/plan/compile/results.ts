import { asText, isObject, type JsonObject } from "../../base/json.ts";
import type { Plan, Schema, Step, Unit } from "../plan.ts";
import { isReference, parseReference } from "../reference.ts";
import type { Code } from "../report.ts";
import type { Location } from "../source.ts";
import { nearest, quote, suggest } from "../words.ts";
import type { Scope } from "./scope.ts";

// Infers a schema for each result before the run, and checks references against it. The schema `true` means "anything",
// so only a reference that is certain to fail is refused.

const TEXT: Schema = { type: ["string", "null"] };
export const ADD_SCHEMA_FIX = "Give the step an `output` schema, or `output: lines` for a command that prints a list.";
const MAX_GUESSES = 64;
const firstNames = new WeakMap<object, string[]>();

function exactly(properties: JsonObject): Schema {
  return { type: "object", properties, additionalProperties: false };
}

function planResult({ outputs, group, steps }: Plan): Schema {
  const last = steps.findLast((step) => !step.if);
  const mayBeSkipped = last?.condition || last?.needs?.length || steps.some(({ kind }) => kind === "route");
  if (group && last && !mayBeSkipped) return stepResult(last);
  if (!outputs) return true;
  return exactly(Object.fromEntries(Object.entries(outputs).map(([name, { schema = true }]) => [name, schema])));
}

export function unitResult(unit: Unit): Schema {
  if (unit.output !== undefined) return unit.output;
  if (unit.kind === "child") return planResult(unit.plan);
  return unit.kind === "command" && unit.lines ? { type: "array", items: { type: "string" } } : TEXT;
}

export function stepResult(step: Step): Schema {
  switch (step.kind) {
    case "unit":
      if (!step.repeat) return unitResult(step.unit);
      return step.repeat.output ?? { type: "array", items: unitResult(step.unit) };
    case "map": {
      const list = { type: "array", items: unitResult(step.unit) };
      if (step.output !== undefined || step.reducer.kind === "collect") return step.output ?? list;
      return step.reducer.key === undefined ? list.items : exactly({ winner: true, results: list });
    }
    case "route":
      return exactly({ route: exactly({ input: true, value: true, selected: true }) });
    case "sleep":
      return { type: "null" };
    case "signal":
      return step.output ?? true;
    case "ask":
      return step.output ?? TEXT;
  }
}

function typesOf(schema: Schema): string[] | undefined {
  if (!isObject(schema) || schema.type === undefined) return undefined;
  return [schema.type].flat().map((type) => (type === "integer" ? "number" : asText(type)));
}

/** Returns the type that a value of `schema` has, when it can never be of a type that `wanted` allows. */
export function conflictingType(schema: Schema, wanted: Schema): string | undefined {
  const [types, allowed] = [typesOf(schema), typesOf(wanted)];
  if (!types || !allowed || types.some((type) => allowed.includes(type))) return undefined;
  return schema === TEXT ? "text" : `of type ${types.join(" or ")}`;
}

export function itemsOf(schema: Schema): Schema {
  return isObject(schema) && !schema.prefixItems && isObject(schema.items) ? schema.items : true;
}

/** Returns the first few property names, so that suggesting a name stays quick even with many bad references. */
function firstNamesOf(properties: object): string[] {
  const names = firstNames.get(properties) ?? Object.keys(properties).slice(0, MAX_GUESSES);
  firstNames.set(properties, names);
  return names;
}

/**
 * Returns the schema of one key or index of a value. If there can be no such part, the error message starts with
 * `subject`.
 */
export function schemaOfPart(
  schema: Schema,
  part: string | number,
  subject: string,
  at: Location,
  code?: Code,
): Schema {
  const isIndex = typeof part === "number";
  const conflict = conflictingType(schema, { type: isIndex ? "array" : "object" });
  if (conflict) {
    const fix = schema === TEXT ? ADD_SCHEMA_FIX : "Fix the reference or the schema.";
    at.error(`${subject}, but a value that is ${conflict} has no ${isIndex ? `[${part}]` : quote(part)}`, fix, code);
    return true;
  }
  if (isIndex) return itemsOf(schema);
  if (!isObject(schema) || !isObject(schema.properties) || schema.patternProperties) return true;
  if (Object.hasOwn(schema.properties, part)) return schema.properties[part] as Schema;
  const declared = firstNamesOf(schema.properties);
  const message = `${subject}, but the schema has no property ${quote(part)}`;
  if (schema.additionalProperties === false) at.error(message, () => suggest(part, declared), code);
  else if (nearest(part, declared)) at.warn(message, suggest(part, declared));
  return true;
}

/** Returns the schema of an earlier step's result. Reports an error if the current step cannot wait for that step. */
export function earlierResult(id: string, at: Location, scope: Scope, code?: Code): Schema {
  const step = scope.steps.get(id);
  const result = scope.results.get(id);
  if (!step) {
    at.error(`names ${quote(id)}, which is not a step`, () => suggest(id, scope.steps.keys()), code);
  } else if (step.hasIf) {
    at.error(`names ${quote(id)}, which has \`if\` and so runs last`, "Nothing can depend on it. Remove one.", code);
  } else if (result === undefined && step.group !== undefined && scope.results.has(step.group)) {
    const fix = `Read steps.${step.group}.output, which is the output of its last step.`;
    at.error(`names ${quote(id)}, which is inside the group ${quote(step.group)}`, fix, code);
  } else if (result === undefined) {
    at.error(`names ${quote(id)}, which does not come before this step`, "A step sees only those above it.", code);
  }
  return result ?? true;
}

function reportMalformed(text: string, at: Location, scope: Scope, code?: Code): void {
  const bare = text.replace(/^\$?\{+ ?| ?\}{1,3}$/g, "").replace(/^(steps\.[\w-]+)(\.outputs|\.result)?$/, "$1.output");
  const guess = scope.steps.has(text) ? `steps.${text}.output` : bare;
  const fix = isReference(guess)
    ? `Write ${guess}.`
    : "Write params.<name> or steps.<id>.output, then any .key or [0].";
  at.error(`is ${quote(text)}, which is not a reference`, fix, code);
}

function paramSchema(name: string, at: Location, { params }: Scope, code?: Code): Schema {
  if (!params) return true;
  if (Object.hasOwn(params, name)) return params[name]?.schema ?? true;
  const fix = (): string => {
    const near = nearest(name, Object.keys(params));
    return near ? `Did you mean ${quote(near)}?` : "Declare it under `params`.";
  };
  at.error(`names the param ${quote(name)}, which is not declared`, fix, code);
  return true;
}

/**
 * Checks a reference, and returns the schema of its value. `item` is the item's schema, if there is an item to read.
 */
export function checkReference(text: string, at: Location, scope: Scope, item = scope.item, code?: Code): Schema {
  if (!isReference(text)) {
    reportMalformed(text, at, scope, code);
    return true;
  }
  const { root, name, path } = parseReference(text);
  if (root === "item" && item === undefined) {
    at.error(
      "reads `item` where there is none",
      "Only `with`, `env` and `engine` of a map's unit can read it, and the steps of its group.",
      code,
    );
  }
  const start =
    root === "item"
      ? (item ?? true)
      : root === "params"
        ? paramSchema(name, at, scope, code)
        : earlierResult(name, at, scope, code);
  return path.reduce<Schema>((schema, part) => schemaOfPart(schema, part, `reads ${quote(text)}`, at, code), start);
}
