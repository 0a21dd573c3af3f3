// Files by the names that git gives them: relative to the top of a checkout, and one character for each byte.

// Unlike an import of `node:fs/promises`, `promises` loads nothing until it is used.
import { chmodSync, closeSync, fsyncSync, lstatSync, openSync, promises, readdirSync, type Stats } from "node:fs";
import { replaceFile } from "../base/files.ts";

export const ABSENT = "absent";
/** A file that is being written. It lies beside the one that it replaces, since only there is a rename sure to be one step. */
export const DRAFT = ".pawl-landing";

const NOT_ASCII = /[\x80-\xff]/;
const MAY_BE_MISSING = { throwIfNoEntry: false } as const;

export function bytesOf(text: string): string {
  return Buffer.from(text).toString("latin1");
}

export function textOf(name: string): string {
  return Buffer.from(name, "latin1").toString();
}

/** A few names, for a message. */
export function listSome(names: string[], most = 5): string {
  return names.slice(0, most).map(textOf).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}

export function pathOf(top: string, name: string): string | Buffer {
  return NOT_ASCII.test(name) ? Buffer.from(`${bytesOf(top)}/${name}`, "latin1") : `${top}/${name}`;
}

/** The folders above a name, outermost first. */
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

/** Differs once a file has been written. A folder is no file. */
export function stampOf(top: string, name: string): string {
  const stats = lstatOf(top, name);
  return stats && !stats.isDirectory() ? `${stats.ino} ${stats.mode} ${stats.size} ${stats.mtimeMs}` : ABSENT;
}

/** All but folders, at any depth. A folder that cannot be read stands for what is in it. */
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

/** Also one with folders that cannot be written, as Go's module cache has. */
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

/** After any crash the file holds the old value or the new. */
export function writeJson(path: string, value: unknown): void {
  replaceFile(path, JSON.stringify(value), { mode: 0o600, flush: true });
}
