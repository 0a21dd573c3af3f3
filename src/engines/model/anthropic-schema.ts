import { transformJSONSchema } from "@anthropic-ai/sdk/lib/transform-json-schema";
import { isObject } from "../../base/json.ts";
import type { Schema } from "../../plan/plan.ts";
import { type Fields, fields } from "../lenient-json.ts";

/** Whether closing this part of a schema would forbid keys that it is there to hold, as for a map of names to counts. */
function needsOtherKeys(part: Fields): boolean {
  if (![part.type].flat().includes("object") || (part.additionalProperties === false && !part.patternProperties))
    return false;
  const named = Object.keys(fields(part.properties));
  const isUnnamed = (name: unknown): boolean => !named.includes(name as string);
  const hasOthers = Boolean(part.additionalProperties || part.patternProperties || part.allOf);
  return hasOthers || named.length === 0 || [part.required ?? []].flat().some(isUnnamed);
}

function survivesClosing(part: unknown): boolean {
  if (Array.isArray(part)) return part.every(survivesClosing);
  if (!isObject(part)) return true;
  // The transform keeps only the definitions under `$defs`.
  if (typeof part.$ref === "string" && !part.$ref.startsWith("#/$defs/")) return false;
  return !needsOtherKeys(part) && Object.values(part).every(survivesClosing);
}

/**
 * A schema in the subset that Anthropic's API takes: each object is closed, and other constraints become descriptions.
 * Undefined when it cannot be put that way. The prompt states the original in either case, and the reply is checked against it.
 */
export function anthropicSchema(schema: Schema | undefined): Fields | undefined {
  if (!isObject(schema) || !survivesClosing(schema)) return undefined;
  try {
    return transformJSONSchema(schema);
  } catch {
    // The transform throws for a part that has no type.
    return undefined;
  }
}
