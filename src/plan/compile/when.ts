import { asText, isObject, type Json } from "../../base/json.ts";
import { stepsReadBy } from "../order.ts";
import type { Condition, Schema } from "../plan.ts";
import { isReference } from "../reference.ts";
import type { Location } from "../source.ts";
import { CONDITIONS } from "../syntax/advice.ts";
import type { StepSource } from "../syntax/format.ts";
import { quote, suggest } from "../words.ts";
import { checkReference } from "./results.ts";
import type { Scope } from "./scope.ts";

const EXPRESSION = /[=!<>]=|&&|\|\||^!|\s(in|and|or)\s|^not\s|[<>(]/;

/** Refuses a value that the input can never have, because the step would silently always run or always be skipped. */
function checkValue(value: Json, known: Schema, at: Location): void {
  if (typeof value === "number" && at.text(value) !== String(value))
    at.error(`is read by YAML as ${value}`, `Write ${value}, or ${quote(at.text(value))} in quotes.`);
  if ((isObject(value) && "from" in value) || (typeof value === "string" && value !== "item" && isReference(value)))
    at.error("must be a literal", "Compare two values in a step that prints the answer.");
  if (!isObject(known) || value === null) return;
  const allowed = Array.isArray(known.enum) ? known.enum : known.type === "boolean" ? [true, false] : undefined;
  if (allowed && !allowed.map(asText).includes(asText(value)))
    at.error(`is ${quote(asText(value))}, which the input can never be`, suggest(asText(value), allowed.map(asText)));
}

export function readCondition(when: StepSource["when"], at: Location, scope: Scope): Condition | undefined {
  if (when === undefined) return undefined;
  if (typeof when === "string") {
    if (!isReference(when) && EXPRESSION.test(when))
      return at.error("is an expression, which Pawl does not have", CONDITIONS);
    const [id = ""] = isReference(when) ? stepsReadBy([when]) : [];
    if (scope.steps.get(id)?.asksForText) {
      const fix = `Give ${quote(id)} \`output: { type: boolean }\`, or compare its answer: { input: ${when}, equals: … }.`;
      return at.error(`would hold for any answer to ${quote(id)}, even "no"`, fix);
    }
    return { input: when, isDeclared: checkReference(when, at, scope) !== true || undefined };
  }
  const known = checkReference(when.input, at.in("input"), scope);
  const [key, second] = (["equals", "not", "in"] as const).filter((each) => when[each] !== undefined);
  if (second) return at.in(second).error(`cannot be used with \`${key}\``, "Keep one of the two.");
  if (!key)
    return at.hasShapeErrors ? undefined : at.error("compares its input with nothing", "Add `equals`, `not` or `in`.");
  const among = when.in ?? [when[key] as Json];
  for (const [index, value] of among.entries()) checkValue(value, known, key === "in" ? at.in(key, index) : at.in(key));
  return { input: when.input, among, isNegated: key === "not" || undefined, isDeclared: known !== true || undefined };
}
