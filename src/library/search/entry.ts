import { createHash } from "node:crypto";
import { basename } from "node:path";
import { MAX_SOURCE_BYTES } from "../../plan/limits.ts";
import { type Content, contentOf, readStart, tokensIn } from "../content.ts";
import { orNothing } from "../disk.ts";
import { isPrivate, typeOf } from "../refs.ts";
import { BODY, DESCRIPTION, type Field, NAME, Tally } from "./counts.ts";
import type { Card, Entry } from "./table.ts";
import { forEachTerm, forEachWord, piecesOf, type Word } from "./terms.ts";

/** As many bytes of a hash as a number holds exactly. */
const DIGEST_BYTES = 6;

/** What search knows of an asset. One that is private, binary or unreadable is found by its name alone. */
export function readIndexed(id: string, path: string): Content & { tokens: number; digest: number } {
  const read = isPrivate(typeOf(id)) ? undefined : orNothing(() => readStart(path, MAX_SOURCE_BYTES));
  const text = read && !read.text.includes("\0") ? read.text : "";
  // The size of the text, unlike that of the file, is the same whatever its line ends and its encoding.
  const bytes = text && read && read.size <= MAX_SOURCE_BYTES ? Buffer.byteLength(text) : (read?.size ?? 0);
  const hash = createHash("sha1").update(`${typeOf(id)}/${basename(id)}/${text}`);
  return { ...contentOf(id, text), tokens: tokensIn(bytes), digest: hash.digest().readUIntBE(0, DIGEST_BYTES) };
}

export function readEntry(id: string, path: string): Entry {
  const { name, description, keywords, body, tokens, digest } = readIndexed(id, path);
  const tally = new Tally();
  const addWithPieces = (word: Word, field: Field): void => {
    tally.add(word.term, field);
    for (const piece of piecesOf(word)) tally.add(piece, field);
  };

  const named = new Map<number, Word>();
  forEachWord(`${id.slice(id.indexOf("/"))} ${name}`, (word) => named.set(word.term, word));
  for (const word of named.values()) addWithPieces(word, NAME);
  forEachWord(`${description} ${keywords}`, (word) => word.isStop || addWithPieces(word, DESCRIPTION));
  forEachTerm(body, (term) => tally.add(term, BODY));

  const card: Card = { name, description, tokens };
  return {
    card: JSON.stringify(card),
    digest,
    terms: new Int32Array(tally.terms),
    counts: new Uint16Array(tally.counts),
  };
}
