import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { statOf } from "../../base/files.ts";
import { sha256 } from "../../base/json.ts";

/** Returns a hash for each file and link in a folder, by its path from there. No link is followed. */
export function hashesIn(top: string, subpath = ""): Map<string, string> {
  if (!statOf(join(top, subpath))?.isDirectory()) return new Map();
  const pairs = readdirSync(join(top, subpath), { withFileTypes: true }).flatMap((entry): [string, string][] => {
    const file = subpath + entry.name;
    if (entry.isDirectory()) return [...hashesIn(top, `${file}/`)];
    if (entry.isSymbolicLink()) return [[file, sha256(`-> ${readlinkSync(join(top, file))}`)]];
    return [[file, entry.isFile() ? sha256(readFileSync(join(top, file))) : ""]];
  });
  return new Map(pairs.sort(([a], [b]) => (a < b ? -1 : 1)));
}

/**
 * Returns whether a path, relative to a bundle's root, must never be shown or packed. A skill may be named `env` or
 * `secrets`.
 */
export function holdsSecrets(file: string): boolean {
  return /(^|(?<!skills)\/)(env|secrets)\/|(^|\/)\.env[^/]*$|\.env$/i.test(file);
}
