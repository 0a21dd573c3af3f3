import { isObject, type Json } from "../../base/json.ts";
import type { Schema } from "../../plan/plan.ts";
import type { QuestionView } from "../types.ts";

export function choicesIn(schema: Schema | undefined): Json[] | undefined {
  if (!isObject(schema)) return undefined;
  if (Array.isArray(schema.enum)) return schema.enum;
  return schema.type === "boolean" ? [true, false] : undefined;
}

/** Returns the commands that answer a question. `target` is its run and its name, as command-line arguments. */
export function waysToAnswer(
  reply: { schema?: Schema } | undefined,
  target: string,
): Omit<QuestionView, "name" | "item" | "question"> {
  if (!reply) return { approve: `pawl approve ${target}`, reject: `pawl reject ${target} -m '<why>'` };
  return { answer: `pawl answer ${target} '<answer>'`, schema: reply.schema, choices: choicesIn(reply.schema) };
}
