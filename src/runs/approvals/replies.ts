import { PawlError } from "../../base/errors.ts";
import { asText, type Json } from "../../base/json.ts";
import { schemaErrors } from "../../base/schema.ts";
import { valueFromText } from "../../plan/params.ts";
import type { Schema } from "../../plan/plan.ts";
import { choicesIn } from "../../views/inspect/answers.ts";

const BOOLEANS = new Map(Object.entries({ y: true, yes: true, n: false, no: false }));

/** What a person has typed, as the value that the question's schema asks for. */
export function readReply(given: string, schema: Schema | undefined): Json {
  const text = given.trim();
  // An unset variable in a script must not pass for an answer.
  if (text === "") throw new PawlError("USAGE", "The answer is empty", { hint: "Nothing was stored." });
  if (schema === undefined) return text;
  const choices = choicesIn(schema);
  const word = text.toLowerCase();
  const literal = valueFromText(schema, text);
  const readings = [literal, choices?.find((each) => asText(each).toLowerCase() === word), BOOLEANS.get(word)];
  const value = readings.find((each) => each !== undefined && schemaErrors(schema, each).length === 0);
  if (value !== undefined) return value;
  const advice = choices
    ? `Choose from: ${choices.map(asText).join(", ")}.`
    : "Give a list or an object as JSON, and anything else as it is.";
  throw new PawlError("VALIDATION_ERROR", `The answer does not fit: ${schemaErrors(schema, literal).join("; ")}`, {
    hint: `Nothing was stored. ${advice}`,
  });
}
