// Redaction changes a result. A model can see that it did, but a command or a route would act on the wrong value.
import { asText, type Json } from "../base/json.ts";
import { BlockedError } from "../kernel/index.ts";
import { REDACTED } from "../secrets/redactor.ts";
import { truncate } from "./references.ts";
import type { Scope } from "./scope.ts";

export const VALUE_REDACTED = "VALUE_REDACTED";

// Results are cached because every item of a map gets the same inputs, which may be large.
const searched = new WeakMap<object, boolean>();

export function hasRedactionMark(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return typeof value === "string" && value.includes(REDACTED);
  const isFound = searched.get(value) ?? JSON.stringify(value).includes(REDACTED);
  searched.set(value, isFound);
  return isFound;
}

/**
 * Detects redaction in a signal or a report. Those are redacted before they are stored, so the marker is the only
 * trace.
 */
export function noteIfRedacted({ tree }: Scope, value: unknown): void {
  tree.hasRedacted ||= hasRedactionMark(value);
}

/**
 * Blocks the run if a value was redacted. Until some result of the tree has been redacted, the marker is ordinary text.
 */
export function refuseRedacted({ tree }: Scope, values: () => [what: string, value: Json][]): void {
  const [what, value = null] = (tree.hasRedacted && values().find(([, each]) => hasRedactionMark(each))) || [];
  if (what === undefined) return;
  const text = asText(value);
  const shown = truncate(text.slice(Math.max(0, text.indexOf(REDACTED) - 40)));
  throw new BlockedError(`${what} cannot be used, because a secret in it was redacted: ${shown}`, {
    code: VALUE_REDACTED,
    hint:
      "Pass a secret in a file or by `env`, and never in a result. If this was no secret, as when a password is a " +
      "common word, change or unset the variable that holds it. Then use `pawl rerun`.",
  });
}
