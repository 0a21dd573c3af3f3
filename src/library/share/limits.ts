import { PawlError } from "../../base/errors.ts";
import { count } from "../../plan/words.ts";

/** This limits both a download and an unzipped archive. */
export const MAX_BUNDLE_BYTES = 256 * 1024 * 1024;
export const MAX_BUNDLE_ENTRIES = 50_000;
export const FETCH_TIMEOUT_MS = 10 * 60_000;

export function tooLarge(): PawlError {
  const limits = `${MAX_BUNDLE_BYTES / 1024 / 1024} MiB or ${count(MAX_BUNDLE_ENTRIES)} entries`;
  return new PawlError("BUNDLE_TOO_LARGE", `The bundle has more than ${limits}`, {
    hint: "Put the part that you need in a folder, and add that.",
  });
}
