import { asText, canonicalJson, type Json } from "../../base/json.ts";
import type { Condition } from "../../plan/plan.ts";
import type { Job } from "../job.ts";
import { refuseRedacted } from "../redacted.ts";
import { readOrNull } from "../references.ts";

/** A command prints `3` and `true` as text, which must equal the number and the boolean. */
function comparable(value: Json): string {
  return typeof value === "object" ? canonicalJson(value) : asText(value);
}

/** Whether a step's `when` lets it run. */
export function holds(job: Job, { input, among, isNegated }: Condition): boolean {
  const value = readOrNull(input, job.scope);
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
