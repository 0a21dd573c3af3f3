import { PawlError } from "../../base/errors.ts";
import { fingerprint } from "../../base/json.ts";

const MAX_NAME_LENGTH = 250;
const UNSTORABLE = /[\0\p{Cs}]/u;

/**
 * Validates the name of a workflow, version, queue, slot or schedule. These become keys of indexes and notifications.
 */
export function checkName(what: string, name: unknown): string {
  if (typeof name === "string" && name !== "" && name.length <= MAX_NAME_LENGTH && !/[\p{Cc}\p{Cs}]/u.test(name))
    return name;
  throw new PawlError(
    "OPTION_INVALID",
    `${what} must be text of 1 to ${MAX_NAME_LENGTH} characters, with no control characters`,
  );
}

export function checkCount(what: string, count: unknown): number {
  if (count === Number.POSITIVE_INFINITY || (Number.isSafeInteger(count) && (count as number) > 0))
    return count as number;
  throw new PawlError("OPTION_INVALID", `${what} must be a whole number from 1, and is ${String(count)}`);
}

/**
 * Returns the name to store for a step or a signal. These are often built from data, so a name that a database would
 * truncate or refuse is not an error. It is shortened, and a hash keeps it unique.
 */
export function storedName(what: string, name: unknown): string {
  if (typeof name !== "string" || name === "") throw new PawlError("OPTION_INVALID", `${what} needs a name`);
  if (name.length <= MAX_NAME_LENGTH && !UNSTORABLE.test(name)) return name;
  const clean = name.replaceAll(new RegExp(UNSTORABLE, "gu"), "?");
  return `${Array.from(clean.slice(0, 200)).slice(0, -1).join("")}…${fingerprint(name)}`;
}
