import { createHash } from "node:crypto";
import { basename } from "node:path";
import { MAX_SOURCE_BYTES } from "../../plan/limits.ts";
import { type Content, contentOf, readStart, tokensIn } from "../content.ts";
import { orUndefined } from "../disk.ts";
import { isPrivate, typeOf } from "../refs.ts";

/** A JavaScript number holds this many bytes of a hash exactly. */
const DIGEST_BYTES = 6;

/** Reads what search needs from an asset. A private, binary or unreadable one is found by its name alone. */
export function readIndexed(id: string, path: string): Content & { tokens: number; digest: number } {
  const read = isPrivate(typeOf(id)) ? undefined : orUndefined(() => readStart(path, MAX_SOURCE_BYTES));
  const text = read && !read.text.includes("\0") ? read.text : "";
  // The size of the text, unlike that of the file, is the same whatever its line ends and its encoding.
  const bytes = text && read && read.size <= MAX_SOURCE_BYTES ? Buffer.byteLength(text) : (read?.size ?? 0);
  const hash = createHash("sha1").update(`${typeOf(id)}/${basename(id)}/${text}`);
  return { ...contentOf(id, text), tokens: tokensIn(bytes), digest: hash.digest().readUIntBE(0, DIGEST_BYTES) };
}
