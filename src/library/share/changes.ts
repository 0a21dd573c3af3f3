import { lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { MAX_SOURCE_BYTES } from "../../plan/limits.ts";
import { diffOf } from "../diff.ts";
import { hashesIn, holdsSecrets } from "./tree.ts";

export interface Change {
  file: string;
  change: "added" | "changed" | "removed";
  /** This is left out for a file that is private, large or not text. */
  diff?: string;
}

function textAt(path: string): string | undefined {
  const stats = lstatSync(path);
  const text = stats.isFile() && stats.size <= MAX_SOURCE_BYTES ? readFileSync(path, "utf8") : undefined;
  return text?.includes("\0") ? undefined : text;
}

/** Returns how the files of one version of a bundle differ from those of another. */
export function changesBetween(oldRoot: string, newRoot: string, withDiffs: boolean): Change[] {
  const [was, is] = [hashesIn(oldRoot), hashesIn(newRoot)];
  const files = [...new Set([...was.keys(), ...is.keys()])].filter(
    (file) => was.get(file) !== is.get(file) && !file.startsWith(".git/"),
  );
  return files.sort().map((file) => {
    const change = !was.has(file) ? "added" : is.has(file) ? "changed" : "removed";
    if (!withDiffs || holdsSecrets(file)) return { file, change };
    const before = was.has(file) ? textAt(join(oldRoot, file)) : "";
    const after = is.has(file) ? textAt(join(newRoot, file)) : "";
    return {
      file,
      change,
      diff: before === undefined || after === undefined ? undefined : diffOf(file, before, after),
    };
  });
}
