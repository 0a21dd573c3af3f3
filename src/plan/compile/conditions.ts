// A loop's `until` and a gate's `run` are commands. One that can never pass would use up every round or try, so
// mistakes that show in its text are refused before the run.
import { isObject } from "../../base/json.ts";
import type { Schema, UntilField } from "../plan.ts";
import { isReference, parseReference } from "../reference.ts";
import type { Location } from "../source.ts";
import type { CommandSource } from "../syntax/format.ts";
import { quote } from "../words.ts";
import { conflictingType, schemaOfPart } from "./results.ts";

/** Matches a condition as other tools spell one: it starts with a template, or with a value in place of a program. */
const CONDITION =
  /^(!\s*)?(\$?\{\{|(steps\.[\w-]+\.(outputs?|result)|params\.\w+|\$?\.?output\.\w+)(?![\w./-]*\.(sh|py|[cm]?js)\b))/;
const COMPARISON = /^[\w-]+\.[\w.]+ ?[=!]==? ?\S+$/;
/** Matches a read of `.output.<field>`, in jq or after a bracket in JavaScript. */
const FIELD_OF_OUTPUT = /(?<=^|[\s'"()|])\.output\.(?!length\b)([A-Za-z_]\w*)(?![\w(])/g;
const USE_CONTEXT = `Write a command that exits 0 to pass, such as: jq -e '.output.done' "$PAWL_CONTEXT". A loop also takes until: { output: done }.`;

/**
 * Refuses a condition that was written where a command belongs. `result` is the schema of the result that the command
 * checks.
 */
export function refuseCondition(command: CommandSource, result: Schema, at: Location): void {
  if (typeof command !== "string") return;
  const text = command.trim();
  const fields = isObject(result) && isObject(result.properties) ? result.properties : {};
  if (CONDITION.test(text) || COMPARISON.test(text)) {
    at.error(`is ${quote(text)}, which is a condition and not a command`, USE_CONTEXT);
  } else if (Object.hasOwn(fields, text)) {
    at.warn(`runs a program named ${quote(text)}, and does not read that field of the result`, USE_CONTEXT);
  }
}

export function checkFieldsRead(command: CommandSource, result: Schema, at: Location): void {
  const text = [command].flat().join(" ");
  if (!text.includes("PAWL_CONTEXT")) return;
  for (const field of new Set(Array.from(text.matchAll(FIELD_OF_OUTPUT), ([, name]) => name as string))) {
    schemaOfPart(result, field, `reads .output.${field}`, at);
  }
}

/** Reads `until: { output: <field> }`, where the field may be a path such as `review.passed`. */
export function readUntilField(field: string, result: Schema, at: Location): UntilField {
  const reference = `item.${field}`;
  if (!isReference(reference) || /^steps\.[\w-]+\.output/.test(field)) {
    at.error("is not the name of a field", "Write a key of the round's result, such as done.");
    return { output: field };
  }
  if (conflictingType(result, { type: "object" }) === "text") {
    const fix = "Give a round's result a schema: unit: { output: <schema> }, or `output` on a group's last step.";
    at.error(`reads ${quote(field)}, but a round's result is text`, fix);
    return { output: field };
  }
  const { path } = parseReference(reference);
  const known = path.reduce<Schema>((schema, part) => schemaOfPart(schema, part, `reads ${quote(field)}`, at), result);
  const conflict = conflictingType(known, { type: "boolean" });
  if (conflict)
    at.error(`names a field that is ${conflict}, and so is never true`, "Make it a boolean, or use a command.");
  return { output: field };
}
