// Each project has its own cache files, which are replaced atomically. No lock is needed, because each reader validates
// what it reads.

import { mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { crc32 } from "node:zlib";
import { statOf } from "../../base/files.ts";
import type { Roots } from "../bundles.ts";
import { readColumns, writeColumns } from "../columns.ts";
import { entriesOf, orUndefined } from "../disk.ts";

const KEPT_MS = 30 * 24 * 60 * 60 * 1000;

export function cachePath({ state, project }: Roots): string {
  return join(state, "index", crc32(project).toString(16));
}

/** Returns what was stored under this key, unless the file is missing, damaged, or another key's. */
export function readCache<T>(path: string, key: string): T | undefined {
  return orUndefined(() => readColumns<T>(path, key));
}

/** A failed write is ignored, because searches are then slower but still correct. */
export function writeCache(path: string, key: string, record: object): void {
  const folder = dirname(path);
  orUndefined(() => {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeColumns(path, key, record);
    // Remove old files, because nothing else cleans up after a deleted project.
    for (const { name } of entriesOf(folder)) {
      if (Date.now() - (statOf(join(folder, name))?.mtimeMs ?? Date.now()) > KEPT_MS) rmSync(join(folder, name));
    }
  });
}
