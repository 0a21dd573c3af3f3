// Redaction changes a result. A model can see that it did, but a command or a route would act on the wrong value.
import { asText, type Json } from "../base/json.ts";
import { BlockedError } from "../kernel/index.ts";
import { REDACTED } from "../secrets/redactor.ts";
import { brief } from "./references.ts";
import type { Scope } from "./scope.ts";

export const VALUE_REDACTED = "VALUE_REDACTED";

// Every item of a map is given the same inputs, which may be large.
const searched = new WeakMap<object, boolean>();

export function holdsMark(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return typeof value === "string" && value.includes(REDACTED);
  const isFound = searched.get(value) ?? JSON.stringify(value).includes(REDACTED);
  searched.set(value, isFound);
  return isFound;
}

/** For a signal or a report, which is redacted before it is stored, and says no more of that than the mark. */
export function noteIfRedacted({ tree }: Scope, value: unknown): void {
  tree.hasRedacted ||= holdsMark(value);
}

/** Until some result of the tree has been redacted, the mark can only be ordinary text. */
export function refuseRedacted({ tree }: Scope, values: () => [what: string, value: Json][]): void {
  const [what, value = null] = (tree.hasRedacted && values().find(([, each]) => holdsMark(each))) || [];
  if (what === undefined) return;
  const text = asText(value);
  const shown = brief(text.slice(Math.max(0, text.indexOf(REDACTED) - 40)));
  throw new BlockedError(`${what} is not what an earlier step gave, since a secret in it was replaced: ${shown}`, {
    code: VALUE_REDACTED,
    hint:
      "Pass a secret in a file or by `env`, and never in a result. If this was no secret, as when a password is a " +
      "common word, change or unset the variable that holds it. Then use `pawl rerun`.",
  });
}
