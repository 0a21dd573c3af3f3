import { isUtf8 } from "node:buffer";
import {
  chmodSync,
  closeSync,
  openSync,
  readSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";

const MAY_BE_MISSING = { throwIfNoEntry: false } as const;
const CHUNK_BYTES = 65_536;

/** Returns undefined if the path cannot be reached, whatever the reason. */
export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, MAY_BE_MISSING);
  } catch {
    return undefined;
  }
}

/** Reads a file or a pipe as text. Throws a RangeError past the limit, and a TypeError if the content is not UTF-8. */
export function readUtf8(path: string, maxBytes: number): string {
  const file = openSync(path, "r");
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  const chunks: Buffer[] = [];
  try {
    for (let size = 0, read = readSync(file, chunk); read > 0; read = readSync(file, chunk)) {
      size += read;
      if (size > maxBytes) throw new RangeError(`it is larger than the limit of ${maxBytes / 2 ** 20} MiB`);
      chunks.push(Buffer.from(chunk.subarray(0, read)));
    }
  } finally {
    closeSync(file);
  }
  const bytes = Buffer.concat(chunks);
  if (!isUtf8(bytes)) throw new TypeError("it is not UTF-8 text");
  return new TextDecoder().decode(bytes);
}

/**
 * Replaces a file atomically, so a reader sees the old content or the new. With `flush`, that also holds after a power
 * cut. Without `mode`, the file keeps its current mode.
 */
export function replaceFile(
  path: string,
  content: string | Uint8Array,
  options: { mode?: number; flush?: boolean },
): void {
  const temporary = join(dirname(path), `.${basename(path)}.${process.pid}`);
  const kept = options.mode === undefined ? statOf(path)?.mode : undefined;
  try {
    writeFileSync(temporary, content, { ...options, mode: options.mode ?? kept });
    if (kept !== undefined) chmodSync(temporary, kept);
    renameSync(temporary, path);
  } catch (error) {
    rmSync(temporary, { force: true });
    throw error;
  }
}
