import type { JsonObject } from "../../base/json.ts";
import { mustBeGiven, paramErrors } from "../params.ts";
import type { Binding, ChildUnit, Param, Plan, Schema } from "../plan.ts";
import type { Location } from "../source.ts";
import { quote } from "../words.ts";
import type { Draft } from "./draft.ts";
import { conflictingType } from "./results.ts";
import type { Scope } from "./scope.ts";
import { readBinding } from "./values.ts";

const CODE = "INPUT_BINDING_INVALID";

/** Checks a binding against the child's param. `known` is the value's schema, as far as it is known before the run. */
export function checkBinding(
  child: Pick<Plan, "name" | "params">,
  name: string,
  binding: Binding,
  known: Schema,
  at: Location,
): void {
  const [error] = paramErrors(child, name, "value" in binding ? binding.value : undefined);
  const conflict = !error && conflictingType(known, child.params[name]?.schema ?? true);
  const fix = `Give what ${child.name} declares.`;
  if (error) at.error(`does not fit: ${error}`, fix, CODE);
  if (conflict) at.error(`is ${conflict}, which the param's schema does not allow`, fix, CODE);
}

function checkRequired(child: Plan, given: object, at: Location, where: string): void {
  for (const [name, param] of Object.entries(child.params)) {
    if (mustBeGiven(param) && !Object.hasOwn(given, name)) {
      at.error(`does not give ${child.name} its required param ${quote(name)}`, `Add it under \`${where}\`.`, CODE);
    }
  }
}

/**
 * If a task's trigger sets a param of the child, adds that param to the task's inputs. Returns the bindings that pass
 * them on.
 */
function adoptTriggered(child: Plan, { triggered = [] }: Draft, { params = {} }: Scope): JsonObject {
  const names = triggered.filter((name) => Object.hasOwn(child.params, name) && !Object.hasOwn(params, name));
  for (const name of names) params[name] = child.params[name] as Param;
  return Object.fromEntries(names.map((name) => [name, { from: `params.${name}` }]));
}

/** Binds a child's params from `with`. A task that has no `with` passes on its own inputs. */
export function bindChild(child: Plan, draft: Draft, scope: Scope): Pick<ChildUnit, "with" | "passParams"> {
  const adopted = adoptTriggered(child, draft, scope);
  if (draft.isTask && !draft.keys.with) {
    const inputs = scope.params ?? {};
    for (const [name, { schema }] of Object.entries(inputs)) {
      checkBinding(child, name, { from: `params.${name}` }, schema, draft.at().in("inputs", name));
    }
    checkRequired(child, inputs, draft.at("uses"), "inputs");
    return { with: {}, passParams: true };
  }
  const given = { ...adopted, ...draft.keys.with };
  const bindings = Object.entries(given).map(([name, value]) => {
    const at = draft.at("with").in(name);
    const [binding, known] = readBinding(value, at, scope, draft.item, CODE);
    checkBinding(child, name, binding, known, at);
    return [name, binding];
  });
  checkRequired(child, given, draft.at("uses"), "with");
  return { with: Object.fromEntries(bindings) };
}
