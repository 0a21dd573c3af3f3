import { PawlError } from "../base/errors.ts";

/** An option that is misspelt, or meant for another engine, must not pass in silence. */
export function checkKeys(what: string, options: object, known: readonly string[]): void {
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown === undefined) return;
  throw new PawlError("OPTION_INVALID", `${what} has no option "${unknown}"`, {
    hint: `It takes ${known.join(", ")}.`,
  });
}
