// The file format of the search index and the embedding model. Typed arrays are used in place in the file's buffer,
// because `v8.deserialize` would copy them, and they take tens of megabytes.
import { readFileSync } from "node:fs";
import { deserialize, serialize } from "node:v8";
import { crc32 } from "node:zlib";
import { replaceFile } from "../base/files.ts";

const KINDS = { Int8Array, Uint16Array, Uint32Array, Int32Array, Float32Array, Float64Array };
const ALIGNMENT = 8;
/** The file ends with the offset of its directory, and then its checksum. */
const TRAILER_BYTES = 8;
const CHECKSUM_BYTES = 4;

interface Directory {
  columns: [name: string, kind: keyof typeof KINDS, offset: number, length: number][];
  others: Record<string, unknown>;
}

/** Replaces the file whole. The checksum covers `key` too, so only a reader with the same key accepts the file. */
export function writeColumns(path: string, key: string, record: object): void {
  const directory: Directory = { columns: [], others: {} };
  const parts: Uint8Array[] = [];
  let offset = 0;
  for (const [name, value] of Object.entries(record)) {
    const kind = (Object.keys(KINDS) as (keyof typeof KINDS)[]).find((each) => value instanceof KINDS[each]);
    if (!kind) {
      directory.others[name] = value;
      continue;
    }
    const padding = new Uint8Array(-value.byteLength & (ALIGNMENT - 1));
    directory.columns.push([name, kind, offset, value.length]);
    parts.push(new Uint8Array(value.buffer, value.byteOffset, value.byteLength), padding);
    offset += value.byteLength + padding.length;
  }
  const file = Buffer.concat([...parts, serialize(directory), Buffer.alloc(TRAILER_BYTES)]);
  file.writeUInt32LE(offset, file.length - TRAILER_BYTES);
  file.writeUInt32LE(checksumOf(file, key), file.length - CHECKSUM_BYTES);
  replaceFile(path, file, { mode: 0o600 });
}

/** Throws if the file is missing or damaged, or was written with another key. */
export function readColumns<T>(path: string, key: string): T {
  const file = readFileSync(path);
  if (file.length < TRAILER_BYTES || checksumOf(file, key) !== file.readUInt32LE(file.length - CHECKSUM_BYTES)) {
    throw new Error(`${path} does not match its checksum`);
  }
  const start = file.readUInt32LE(file.length - TRAILER_BYTES);
  const { columns, others }: Directory = deserialize(file.subarray(start, -TRAILER_BYTES));
  for (const [name, kind, offset, length] of columns) {
    others[name] = new KINDS[kind](file.buffer as ArrayBuffer, file.byteOffset + offset, length);
  }
  return others as T;
}

function checksumOf(file: Buffer, key: string): number {
  return crc32(file.subarray(0, -CHECKSUM_BYTES), crc32(key));
}
