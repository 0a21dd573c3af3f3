import { PawlError } from "../base/errors.ts";

/** Throws on an unknown option, so that a misspelt one or one for another engine is not silently ignored. */
export function checkKeys(what: string, options: object, known: readonly string[]): void {
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown === undefined) return;
  throw new PawlError("OPTION_INVALID", `${what} has no option "${unknown}"`, {
    hint: `It takes ${known.join(", ")}.`,
  });
}
