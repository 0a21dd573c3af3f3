// These helpers take file names as git prints them: relative to the top of a checkout, with one character per byte.

// Unlike an import of `node:fs/promises`, `promises` loads nothing until it is used.
import { chmodSync, closeSync, fsyncSync, lstatSync, openSync, promises, readdirSync, type Stats } from "node:fs";
import { replaceFile } from "../base/files.ts";

export const ABSENT = "absent";
/**
 * The name of a file while it is being written. It sits beside its target, because a rename is only certain to be
 * atomic within one folder.
 */
export const TEMP_FILE = ".pawl-landing";

const NOT_ASCII = /[\x80-\xff]/;
const MAY_BE_MISSING = { throwIfNoEntry: false } as const;

export function bytesOf(text: string): string {
  return Buffer.from(text).toString("latin1");
}

export function textOf(name: string): string {
  return Buffer.from(name, "latin1").toString();
}

/** Lists the first few names, for a message. */
export function listSome(names: string[], most = 5): string {
  return names.slice(0, most).map(textOf).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}

export function pathOf(top: string, name: string): string | Buffer {
  return NOT_ASCII.test(name) ? Buffer.from(`${bytesOf(top)}/${name}`, "latin1") : `${top}/${name}`;
}

/** Returns the folders above a name, outermost first. */
export function parentsOf(name: string): string[] {
  return Array.from(name.matchAll(/\//g), ({ index }) => name.slice(0, index));
}

export function lstatOf(top: string, name: string): Stats | undefined {
  try {
    return lstatSync(pathOf(top, name), MAY_BE_MISSING);
  } catch (error) {
    if (["ENOTDIR", "ELOOP"].includes((error as NodeJS.ErrnoException).code as string)) return undefined;
    throw error;
  }
}

/** Returns a string that changes whenever the file is written. A folder counts as absent. */
export function stampOf(top: string, name: string): string {
  const stats = lstatOf(top, name);
  return stats && !stats.isDirectory() ? `${stats.ino} ${stats.mode} ${stats.size} ${stats.mtimeMs}` : ABSENT;
}

/** Lists everything but folders, at any depth. An unreadable folder is listed in place of its contents. */
export async function filesIn(top: string, folder = "", found: string[] = []): Promise<string[]> {
  const entries = await promises.readdir(pathOf(top, folder), { withFileTypes: true, encoding: "latin1" }).catch(() => {
    found.push(folder);
    return [];
  });
  for (const entry of entries) {
    const name = folder === "" ? entry.name : `${folder}/${entry.name}`;
    if (entry.isDirectory()) await filesIn(top, name, found);
    else if (name !== ".git") found.push(name);
  }
  return found;
}

export async function sizeOf(top: string): Promise<number> {
  return (await filesIn(top)).reduce((sum, name) => sum + (lstatOf(top, name)?.size ?? 0), 0);
}

function makeWritable(top: string, folder = ""): void {
  chmodSync(pathOf(top, folder), 0o700);
  for (const entry of readdirSync(pathOf(top, folder), { withFileTypes: true, encoding: "latin1" })) {
    if (entry.isDirectory()) makeWritable(top, `${folder}/${entry.name}`);
  }
}

/** Removes a folder, even if it contains read-only folders, as Go's module cache does. */
export async function removeFolder(top: string): Promise<void> {
  const remove = (): Promise<void> => promises.rm(top, { recursive: true, force: true, maxRetries: 3 });
  await remove().catch((error) => {
    if (error.code !== "EACCES") throw error;
    makeWritable(top);
    return remove();
  });
}

export function flush(path: string | Buffer): void {
  const fd = openSync(path, "r");
  try {
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}

/** Writes atomically, so that after a crash the file holds either the old value or the new one. */
export function writeJson(path: string, value: unknown): void {
  replaceFile(path, JSON.stringify(value), { mode: 0o600, flush: true });
}
