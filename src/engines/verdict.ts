import type { JsonObject } from "../base/json.ts";
import { schemaErrors } from "../base/schema.ts";
import type { Outcome, Verdict } from "../process/unit.ts";
import { fail } from "./conversation.ts";
import { excerpt, parsed } from "./lenient-json.ts";
import { unfenced } from "./reply.ts";

export const VERDICT_SCHEMA: JsonObject = {
  type: "object",
  properties: {
    reasoning: { type: "string" },
    complete: { type: "boolean" },
    missing: { type: "array", items: { type: "string" } },
    feedback: { type: "string" },
  },
  required: ["complete"],
  additionalProperties: false,
};

interface Answer {
  complete: boolean;
  missing?: string[];
  feedback?: string;
}

export function readVerdict(reply: string): Outcome<Verdict> {
  const json = unfenced(reply);
  const value = parsed(json) as JsonObject | undefined;
  const said = excerpt(reply, 300);
  if (value === undefined) return fail("parse_error", `The judge's answer is not one JSON value: ${said}`);
  const errors = schemaErrors(VERDICT_SCHEMA, value);
  if (errors.length > 0) return fail("validation_error", `The judge's answer is not a verdict: ${errors.join("; ")}`);
  // Parsing keeps only the last of two equal keys.
  if (json.split(/"complete"\s*:/).length > 2) return fail("validation_error", `The judge gave two verdicts: ${said}`);

  const { complete, missing = [], feedback = "" } = value as unknown as Answer;
  const unmet = missing.filter((point) => point.trim() !== "");
  if (complete) {
    // A verdict that contradicts itself neither passes the work nor uses up a try.
    if (unmet.length > 0)
      return fail("validation_error", `The judge passed the work and listed what it lacks: ${said}`);
    return { ok: true, value: { passed: true } };
  }
  const reasons = [feedback, ...unmet.map((point) => `Missing: ${point}`)].join("\n").trim();
  return {
    ok: true,
    value: { passed: false, feedback: reasons || "The judge rejected the result and gave no reason." },
  };
}
