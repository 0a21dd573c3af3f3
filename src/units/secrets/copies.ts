// Secrets in files. A file is read with one character for each byte, so that a copy keeps whatever else it holds.
import { createReadStream, type PathLike } from "node:fs";
import { lstat, writeFile } from "node:fs/promises";
import { Redactor } from "./redactor.ts";

/** The secrets, and how each reads in such a text. */
export function asBytes(secrets: string[]): string[] {
  return [...new Set([...secrets, ...secrets.map((secret) => Buffer.from(secret).toString("latin1"))])];
}

async function* redacted(path: PathLike, redactor: Redactor): AsyncGenerator<string> {
  for await (const piece of createReadStream(path, "latin1")) yield redactor.write(piece);
  yield redactor.end();
}

/** What is gone, unreadable or no plain file holds none: nobody else can copy its text either. */
export async function holdsSecret(path: PathLike, secrets: string[]): Promise<boolean> {
  const redactor = new Redactor(asBytes(secrets));
  try {
    if (!(await lstat(path)).isFile()) return false;
    for await (const _piece of redacted(path, redactor)) if (redactor.hasReplaced) break;
  } catch {}
  return redactor.hasReplaced;
}

export function copyRedacted(from: PathLike, to: string, secrets: string[]): Promise<void> {
  return writeFile(to, redacted(from, new Redactor(asBytes(secrets))), "latin1");
}
