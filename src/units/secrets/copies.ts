import { createReadStream } from "node:fs";
import { lstat, writeFile } from "node:fs/promises";
import { Redactor } from "./redactor.ts";

async function* redacted(path: string, redactor: Redactor): AsyncGenerator<string> {
  for await (const piece of createReadStream(path, "utf8")) yield redactor.write(piece);
  yield redactor.end();
}

/** What is gone, unreadable or no plain file holds none: nobody else can copy its text either. */
export async function holdsSecret(path: string, secrets: string[]): Promise<boolean> {
  const redactor = new Redactor(secrets);
  try {
    if (!(await lstat(path)).isFile()) return false;
    for await (const _piece of redacted(path, redactor)) if (redactor.hasReplaced) break;
  } catch {}
  return redactor.hasReplaced;
}

export function copyRedacted(from: string, to: string, secrets: string[]): Promise<void> {
  return writeFile(to, redacted(from, new Redactor(secrets)));
}
