// Moves one file between the disk and the store.
import * as fs from "node:fs";
import { hashFile, idOf, type Objects } from "../store/objects.ts";
import { type Entry, FILE, LINK } from "../store/trees.ts";

/** Returns a file's mode and content id. With `objects`, it also stores the content. */
export function readEntry(path: string | Buffer, stats: fs.Stats, objects?: Objects): Entry {
  if (stats.isSymbolicLink()) {
    const target = fs.readlinkSync(path, "buffer");
    return { mode: LINK, id: objects ? objects.put(target) : idOf(target) };
  }
  const fd = fs.openSync(path, "r");
  try {
    return { mode: FILE | (stats.mode & 0o7777), id: hashFile(fd, stats.size, objects?.putAs) };
  } finally {
    fs.closeSync(fd);
  }
}

/** Creates a file or link, which must not exist yet. With `flush`, the content survives a power cut. */
export function createEntry(path: string | Buffer, { mode, id }: Entry, objects: Objects, flush = false): void {
  if (mode === LINK) {
    fs.symlinkSync(objects.get(id), path);
    return;
  }
  const fd = fs.openSync(path, "wx", 0o600);
  try {
    for (const piece of objects.piecesOf(id)) fs.writeFileSync(fd, objects.get(piece));
    fs.fchmodSync(fd, mode & 0o7777);
    if (flush) fs.fsyncSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}
