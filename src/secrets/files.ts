// Finds secrets in files. A file is read as Latin-1, one character per byte, since it need not be text. This imports
// `promises` and not `node:fs/promises`, because that way nothing is loaded until it is used.
import { createReadStream, type PathLike, promises } from "node:fs";
import { Redactor } from "./redactor.ts";

/** Returns the secrets, each also as it appears when its UTF-8 bytes are read as Latin-1. */
export function asBytes(secrets: string[]): string[] {
  return [...new Set([...secrets, ...secrets.map((secret) => Buffer.from(secret).toString("latin1"))])];
}

/**
 * Yields a file's content or a link's target. A path that is missing or unreadable yields nothing, since nobody can
 * copy it either.
 */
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
