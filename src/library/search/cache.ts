// Each project has its own files, replaced whole by a rename. Processes need no lock: each checks whatever it reads.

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

/** What was stored under this key, unless the file is missing, damaged, or another key's. */
export function readCache<T>(path: string, key: string): T | undefined {
  return orUndefined(() => readColumns<T>(path, key));
}

/** Where it cannot be written, searches are slower and no less right. */
export function writeCache(path: string, key: string, record: object): void {
  const folder = dirname(path);
  orUndefined(() => {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeColumns(path, key, record);
    // Projects come and go, and nothing else would remove their files.
    for (const { name } of entriesOf(folder)) {
      if (Date.now() - (statOf(join(folder, name))?.mtimeMs ?? Date.now()) > KEPT_MS) rmSync(join(folder, name));
    }
  });
}
