// A bundle's files may change while Pawl reads them, so anything that cannot be read is treated as missing.
import { type Dirent, mkdirSync, readdirSync, realpathSync } from "node:fs";
import { dirname, sep } from "node:path";
import { replaceFile } from "../base/files.ts";

export function orUndefined<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

export function realPathOf(path: string): string | undefined {
  return orUndefined(() => realpathSync.native(path));
}

/** Returns the real path, or the given path if it does not exist. */
export function resolved(path: string): string {
  return realPathOf(path) ?? path;
}

/** Lists a folder's entries, sorted by name. */
export function entriesOf(folder: string): Dirent[] {
  return (
    orUndefined(() => readdirSync(folder, { withFileTypes: true }))?.sort((a, b) => (a.name < b.name ? -1 : 1)) ?? []
  );
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

/** Writes one of the user's files atomically. It keeps the file's mode, and writes through a link. */
export function saveFile(given: string, content: string | Uint8Array): void {
  const path = resolved(given);
  mkdirSync(dirname(path), { recursive: true });
  replaceFile(path, content, { flush: true });
}
