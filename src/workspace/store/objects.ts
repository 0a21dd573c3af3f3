// A content-addressed store of bytes. Small objects are compressed together in blocks, because compressing each one
// alone takes longer than reading it from disk.
import { hash } from "node:crypto";
import { readSync } from "node:fs";
import { deflateSync, inflateSync } from "node:zlib";
import { PawlError } from "../../base/errors.ts";
import type { Database } from "./database.ts";

const BLOCK_BYTES = 512 * 1024;
const BLOCKS_CACHED = 16;
/** A larger file is stored as a list of pieces, so that it is never in memory all at once. */
const PIECE_BYTES = 4 * 1024 * 1024;
/** The prefix of the id of a list of pieces. */
const LIST = "+";

type Location = { block: number; start: number; length: number };

export function idOf(bytes: Uint8Array): string {
  return hash("sha256", bytes).slice(0, 40);
}

/** Returns the id of an open file's content. `keep` is called with each object that makes up the content. */
export function hashFile(fd: number, size: number, keep: (id: string, bytes: Buffer) => void = () => {}): string {
  const ids: string[] = [];
  for (let position = 0; position === 0 || position < size; position += PIECE_BYTES) {
    const piece = Buffer.allocUnsafe(Math.min(PIECE_BYTES, size - position));
    const bytes = piece.subarray(0, readSync(fd, piece, 0, piece.length, position));
    ids.push(idOf(bytes));
    keep(ids.at(-1) as string, bytes);
  }
  if (ids.length === 1) return ids[0] as string;
  const list = Buffer.from(ids.join(" "));
  keep(LIST + idOf(list), list);
  return LIST + idOf(list);
}

export class Objects {
  readonly #database: Database;
  /** The objects that are not yet in the database. */
  readonly #pending = new Map<string, Buffer>();
  readonly #blocks = new Map<number, Buffer>();
  #pendingBytes = 0;

  constructor(database: Database) {
    this.#database = database;
  }

  has(id: string): boolean {
    return this.#pending.has(id) || this.#locate(id) !== undefined;
  }

  /** The object is durable after the next `flush`. */
  readonly putAs = (id: string, bytes: Buffer): void => {
    if (this.has(id)) return;
    this.#pending.set(id, bytes);
    this.#pendingBytes += bytes.length;
    if (this.#pendingBytes >= BLOCK_BYTES) this.flush();
  };

  put(bytes: Buffer): string {
    const id = idOf(bytes);
    this.putAs(id, bytes);
    return id;
  }

  /** Stores bytes under the id that a file with the same content has. */
  putContent(bytes: Buffer): string {
    if (bytes.length <= PIECE_BYTES) return this.put(bytes);
    const ids: string[] = [];
    for (let start = 0; start < bytes.length; start += PIECE_BYTES)
      ids.push(this.put(bytes.subarray(start, start + PIECE_BYTES)));
    const list = Buffer.from(ids.join(" "));
    this.putAs(LIST + idOf(list), list);
    return LIST + idOf(list);
  }

  get(id: string): Buffer {
    const pending = this.#pending.get(id);
    if (pending) return pending;
    const location = this.#locate(id);
    if (!location) throw damaged(`its object ${id} is missing`);
    return this.#block(location.block).subarray(location.start, location.start + location.length);
  }

  /** Returns the ids of the objects that hold a file's content, in order. */
  piecesOf(id: string): string[] {
    return id.startsWith(LIST) ? this.get(id).toString().split(" ") : [id];
  }

  content(id: string): Buffer {
    return Buffer.concat(this.piecesOf(id).map((piece) => this.get(piece)));
  }

  /** Writes the pending objects. `also` runs in the same transaction. */
  flush(also?: () => void): void {
    this.#database.transaction(() => {
      if (this.#pending.size > 0) this.writeBlock(this.#pending);
      also?.();
    });
    this.#pending.clear();
    this.#pendingBytes = 0;
  }

  writeBlock(objects: Map<string, Buffer>): void {
    const data = deflateSync(Buffer.concat([...objects.values()]), { level: 1 });
    const [block] = this.#database.query<{ id: number }>("INSERT INTO blocks (data) VALUES (?) RETURNING id", data);
    let start = 0;
    for (const [id, { length }] of objects) {
      this.#database.query("INSERT OR REPLACE INTO objects VALUES (?, ?, ?, ?)", id, block?.id ?? 0, start, length);
      start += length;
    }
  }

  #locate(id: string): Location | undefined {
    return this.#database.query<Location>("SELECT block, start, length FROM objects WHERE id = ?", id)[0];
  }

  #block(id: number): Buffer {
    const cached = this.#blocks.get(id);
    if (cached) return cached;
    const [row] = this.#database.query<{ data: Uint8Array }>("SELECT data FROM blocks WHERE id = ?", id);
    let bytes: Buffer;
    try {
      bytes = inflateSync(row?.data as Uint8Array);
    } catch {
      throw damaged(`its block ${id} cannot be read`);
    }
    if (this.#blocks.size >= BLOCKS_CACHED) this.#blocks.delete(this.#blocks.keys().next().value as number);
    this.#blocks.set(id, bytes);
    return bytes;
  }
}

function damaged(what: string): PawlError {
  return new PawlError("CHECKPOINT_FAILED", `A checkpoint is damaged, or was taken on another machine: ${what}`, {
    hint: "Restore Pawl's state folder from a backup, or start a new run.",
  });
}
