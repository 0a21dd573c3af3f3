import { existsSync } from "node:fs";
import { join } from "node:path";

/**
 * Returns the bundle that ships in the package, which scripts/build.mjs writes beside the command and above the
 * library.
 */
export function builtinBundle(): string | undefined {
  return ["builtin", "../builtin"]
    .map((subpath) => join(import.meta.dirname, subpath))
    .find((path) => existsSync(path));
}
