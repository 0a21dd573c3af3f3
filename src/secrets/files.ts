// Secrets in files. A file is read with one character for each byte, since it need not be text.
// Unlike an import of `node:fs/promises`, `promises` loads nothing until it is used.
import { createReadStream, type PathLike, promises } from "node:fs";
import { Redactor } from "./redactor.ts";

/** The secrets, and how each reads in such a text. */
export function asBytes(secrets: string[]): string[] {
  return [...new Set([...secrets, ...secrets.map((secret) => Buffer.from(secret).toString("latin1"))])];
}

/** The text of a file, or where a link leads. What is gone, unreadable or neither has none: nobody can copy it either. */
async function* chunksOf(path: PathLike): AsyncGenerator<string> {
  try {
    const stats = await promises.lstat(path);
    if (stats.isSymbolicLink()) yield await promises.readlink(path, "latin1");
    else if (stats.isFile()) yield* createReadStream(path, "latin1");
  } catch {}
}

async function* redacted(path: PathLike, redactor: Redactor): AsyncGenerator<string> {
  for await (const chunk of chunksOf(path)) yield redactor.write(chunk);
  yield redactor.end();
}

export async function holdsSecret(path: PathLike, secrets: string[]): Promise<boolean> {
  const redactor = new Redactor(asBytes(secrets));
  for await (const _chunk of redacted(path, redactor)) if (redactor.hasReplaced) break;
  return redactor.hasReplaced;
}
