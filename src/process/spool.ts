import { fchmodSync, fstatSync, readSync, writeSync } from "node:fs";
import { crc32 } from "node:zlib";
import type { CallRecord } from "./call.ts";

// A spool is the append-only file that records one start of a process or of a model call. Whoever creates it owns that
// start. Each record has a checksum, a length, a kind and text, so a record that a crash or a full disk has truncated
// is never read.

const KINDS = ["supervisor", "process", "stdout", "stderr", "end", "call"] as const;
const LENGTH_AT = 4;
const KIND_AT = 8;
const TEXT_AT = 9;
/** The buffer holds several of the largest record, which is one read from a pipe. */
const WINDOW_BYTES = 1 << 20;

/** Every process that descends from a start carries its spool's path in this variable. */
export const SPOOL_VARIABLE = "PAWL_SPOOL";

export type Stream = "stdout" | "stderr";

/** `supervisor` and `process` hold a ProcessId as JSON, and `end` an EndRecord. `call` stands in place of `process`. */
export interface SpoolRecord {
  kind: (typeof KINDS)[number];
  text: string;
}

export interface EndRecord {
  code: number | null;
  signal: string | null;
  /** Why Pawl ended the process. An abandoned process has no result. */
  cause?: "timeout" | "idle" | "overflow" | "abandoned";
  /** The system's error code, if the process could not start. */
  spawnError?: string;
  /** The process left a background process that still held its output open. */
  background?: true;
  /** A secret was replaced in stdout. */
  redacted?: true;
  /** Present if this was a model call. */
  call?: CallRecord;
}

let window: Buffer | undefined;

export function appendRecord(fd: number, kind: SpoolRecord["kind"], text: string): void {
  window ??= Buffer.allocUnsafeSlow(WINDOW_BYTES);
  const end = TEXT_AT + window.write(text, TEXT_AT);
  window.writeUInt32LE(end, LENGTH_AT);
  window[KIND_AT] = KINDS.indexOf(kind);
  window.writeUInt32LE(crc32(window.subarray(LENGTH_AT, end)), 0);
  for (let written = 0; written < end; ) written += writeSync(fd, window, written, end - written);
}

/** The next whole records from `offset` on, and where to read next. There are none once it has caught up. */
export function readRecords(fd: number, offset: number): { records: SpoolRecord[]; offset: number } {
  window ??= Buffer.allocUnsafeSlow(WINDOW_BYTES);
  const size = readSync(fd, window, 0, WINDOW_BYTES, offset);
  const records: SpoolRecord[] = [];
  let start = 0;
  while (start + TEXT_AT <= size) {
    const end = start + window.readUInt32LE(start + LENGTH_AT);
    const kind = KINDS[window.readUInt8(start + KIND_AT)];
    if (!kind || end < start + TEXT_AT || end > size) break;
    if (window.readUInt32LE(start) !== crc32(window.subarray(start + LENGTH_AT, end))) break;
    records.push({ kind, text: window.toString("utf8", start + TEXT_AT, end) });
    start = end;
  }
  return { records, offset: offset + start };
}

/** Says that this start will give no result. The mark is the file's mode, so that it can be made on a full disk. */
export function abandon(fd: number): void {
  fchmodSync(fd, 0o400);
}

export function isAbandoned(fd: number): boolean {
  return (fstatSync(fd).mode & 0o200) === 0;
}
