import { isObject, type Json, type JsonObject } from "../base/json.ts";
import { WorkflowError } from "../kernel/index.ts";
import type { Binding, Reference } from "../plan/plan.ts";
import { parseReference } from "../plan/reference.ts";
import { NEEDS_RERUN } from "./errors.ts";
import type { FlowInput } from "./input.ts";

export type ReferenceScope = { input: Pick<FlowInput, "params" | "path" | "inherited">; outputs: Map<string, Json> };

/** The output of a step that did not run is null, whatever path follows. Any other missing path is an error. */
export function read(
  reference: Reference,
  { input, outputs }: ReferenceScope,
  item = input.inherited?.item?.value ?? null,
): Json {
  const { root, name, path } = parseReference(reference);
  if (root === "steps" && !outputs.has(name)) return null;
  let value = root === "item" ? item : root === "steps" ? (outputs.get(name) as Json) : input.params;
  for (const part of root === "params" ? [name, ...path] : path) {
    const fits = typeof part === "number" ? Array.isArray(value) : isObject(value);
    if (!fits || !Object.hasOwn(value as object, part)) {
      const what = typeof part === "number" ? `element [${part}]` : `key "${part}"`;
      const isParam = value === input.params;
      const why = isParam ? "the param was not given" : `${describe(value)} has no ${what}`;
      const giving = input.path.length === 0 ? `Start a new run with -p ${name}=<value>` : "Bind it under `with`";
      const hint = isParam ? `${giving}, or give it a default. After an edit, use \`pawl rerun\`.` : NEEDS_RERUN;
      throw new WorkflowError(`${reference} is missing: ${why}`, { code: "REFERENCE_MISSING", hint });
    }
    value = (value as JsonObject)[part] as Json;
  }
  return value;
}

/** Like `read`, but a param that was not given is null. */
export function readOrNull(reference: Reference, scope: ReferenceScope, item?: Json): Json {
  const { root, name } = parseReference(reference);
  return root === "params" && !Object.hasOwn(scope.input.params, name) ? null : read(reference, scope, item);
}

export function bind(binding: Binding, scope: ReferenceScope, item?: Json): Json {
  return "from" in binding ? read(binding.from, scope, item) : binding.value;
}

export function bindAll(bindings: Record<string, Binding>, scope: ReferenceScope, item?: Json): JsonObject {
  return Object.fromEntries(Object.entries(bindings).map(([name, binding]) => [name, bind(binding, scope, item)]));
}

/** Describes a value in a few words, for an error message. */
export function describe(value: Json): string {
  if (Array.isArray(value)) return `a list of ${value.length}`;
  return `${typeof value === "string" ? "the text " : ""}${truncate(JSON.stringify(value))}`;
}

export function truncate(text: string): string {
  return text.length <= 80 ? text : `${Array.from(text.slice(0, 80)).slice(0, -1).join("")}…`;
}
