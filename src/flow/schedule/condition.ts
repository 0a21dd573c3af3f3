import { PawlError } from "../../base/errors.ts";
import { asText, canonicalJson, type Json } from "../../base/json.ts";
import type { Condition } from "../../plan/plan.ts";
import type { Job } from "../job.ts";
import { refuseRedacted } from "../redacted.ts";
import { readOrNull } from "../references.ts";

/** A command prints `3` and `true` as text, which must equal the number and the boolean. */
function comparable(value: Json): string {
  return typeof value === "object" ? canonicalJson(value) : asText(value);
}

function inputOf({ scope }: Job, { input, isDeclared }: Condition): Json {
  try {
    return readOrNull(input, scope);
  } catch (error) {
    if (isDeclared && error instanceof PawlError && error.code === "REFERENCE_MISSING") return null;
    throw error;
  }
}

/** Whether a step's `when` lets it run. */
export function conditionHolds(job: Job, condition: Condition): boolean {
  const { input, among, isNegated } = condition;
  const value = inputOf(job, condition);
  if (among) {
    refuseRedacted(job.scope, () => [[input, value]]);
    return among.some((each) => comparable(each) === comparable(value)) !== (isNegated === true);
  }
  if (value === "false" || value === "0")
    job.notice(
      `${input} is the text "${value}", and \`when\` holds for any text that is not empty. Give it an \`output\` schema.`,
    );
  return Array.isArray(value) ? value.length > 0 : Boolean(value);
}
