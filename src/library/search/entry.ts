import { createHash } from "node:crypto";
import { basename } from "node:path";
import { MAX_SOURCE_BYTES } from "../../plan/limits.ts";
import { contentOf, readStart, tokensIn } from "../content.ts";
import { orNothing } from "../disk.ts";
import { isPrivate, typeOf } from "../refs.ts";
import { BODY, DESCRIPTION, type Field, NAME, Tally } from "./counts.ts";
import type { Card, Entry } from "./table.ts";
import { forEachTerm, forEachWord, piecesOf, type Word } from "./terms.ts";

/** Reads an asset for the index. One that is private, binary or unreadable is found by its name alone. */
export function readEntry(id: string, path: string): Entry {
  const read = isPrivate(typeOf(id)) ? undefined : orNothing(() => readStart(path, MAX_SOURCE_BYTES));
  const text = read && !read.text.includes("\0") ? read.text : "";
  const { name, description, keywords, body } = contentOf(id, text);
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

  const digest = createHash("sha1")
    .update(`${typeOf(id)}/${basename(id)}/${text}`)
    .digest("base64");
  const card: Card = { name, description, tokens: tokensIn(read?.size ?? 0), digest };
  return {
    card: JSON.stringify(card),
    terms: new Int32Array(tally.terms),
    counts: new Uint16Array(tally.counts),
  };
}
