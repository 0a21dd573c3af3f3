// One file for each project, replaced whole by a rename. Processes need no lock: each checks whatever it reads.

import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { crc32 } from "node:zlib";
import { replaceFile, statOf } from "../../base/files.ts";
import type { Places } from "../bundles.ts";
import { entriesOf, orNothing } from "../disk.ts";
import { deserialize, serialize } from "./aligned.ts";

const CHECKSUM_BYTES = 4;
const KEPT_MS = 30 * 24 * 60 * 60 * 1000;

export function cachePath({ state, project }: Places): string {
  return join(state, "index", crc32(project).toString(16));
}

/** What was stored under this key, unless the file is missing, damaged, or another key's. */
export function readCache<T>(path: string, key: string): T | undefined {
  return orNothing(() => {
    const file = readFileSync(path);
    const data = file.subarray(0, -CHECKSUM_BYTES);
    return crc32(data, crc32(key)) === file.readUInt32LE(data.length) ? (deserialize(data) as T) : undefined;
  });
}

/** Where it cannot be written, searches are slower and no less right. */
export function writeCache(path: string, key: string, value: unknown): void {
  const folder = dirname(path);
  const data = serialize(value);
  const checksum = Buffer.alloc(CHECKSUM_BYTES);
  checksum.writeUInt32LE(crc32(data, crc32(key)));
  orNothing(() => {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    replaceFile(path, Buffer.concat([data, checksum]), { mode: 0o600 });
    // Projects come and go, and nothing else would remove their files.
    for (const { name } of entriesOf(folder)) {
      if (Date.now() - (statOf(join(folder, name))?.mtimeMs ?? Date.now()) > KEPT_MS) rmSync(join(folder, name));
    }
  });
}
