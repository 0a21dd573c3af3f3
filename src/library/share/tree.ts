import { createHash } from "node:crypto";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { statOf } from "../../base/files.ts";

function hashOf(content: Uint8Array | string): string {
  return createHash("sha256").update(content).digest("hex");
}

/** A hash for each file and link in a folder, by its path from there. No link is followed. */
export function hashesIn(top: string, way = ""): Map<string, string> {
  if (!statOf(join(top, way))?.isDirectory()) return new Map();
  const pairs = readdirSync(join(top, way), { withFileTypes: true }).flatMap((entry): [string, string][] => {
    const file = way + entry.name;
    if (entry.isDirectory()) return [...hashesIn(top, `${file}/`)];
    if (entry.isSymbolicLink()) return [[file, hashOf(`-> ${readlinkSync(join(top, file))}`)]];
    return [[file, entry.isFile() ? hashOf(readFileSync(join(top, file))) : ""]];
  });
  return new Map(pairs.sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** Whether a path from a bundle's top is one whose content is never shown or packed. A skill may have any name. */
export function holdsSecrets(file: string): boolean {
  return /(^|(?<!skills)\/)(env|secrets)\/|(^|\/)\.env[^/]*$|\.env$/i.test(file);
}
