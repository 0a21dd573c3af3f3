// A bundle is other people's files, which change while they are read. What cannot be read counts as not there.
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

/** The real path, or the one given if it leads nowhere. */
export function resolved(path: string): string {
  return realPathOf(path) ?? path;
}

/** In the order of their names. */
export function entriesOf(folder: string): Dirent[] {
  return (
    orUndefined(() => readdirSync(folder, { withFileTypes: true }))?.sort((a, b) => (a.name < b.name ? -1 : 1)) ?? []
  );
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

/** Writes a file that is the user's, whole or not at all. Its mode, and a link that leads to it, stay. */
export function saveFile(given: string, content: string | Uint8Array): void {
  const path = resolved(given);
  mkdirSync(dirname(path), { recursive: true });
  replaceFile(path, content, { flush: true });
}
