// A bundle is other people's files, which change while they are read. What cannot be read counts as not there.
import { type Dirent, readdirSync, realpathSync } from "node:fs";
import { sep } from "node:path";

export function orNothing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

export function realPathOf(path: string): string | undefined {
  return orNothing(() => realpathSync.native(path));
}

/** In the order of their names. */
export function entriesOf(folder: string): Dirent[] {
  return (
    orNothing(() => readdirSync(folder, { withFileTypes: true }))?.sort((a, b) => (a.name < b.name ? -1 : 1)) ?? []
  );
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}
