import { BODY, DESCRIPTION, type Field, NAME, Tally } from "./counts.ts";
import { readIndexed } from "./indexed.ts";
import type { Card, Entry } from "./table.ts";
import { forEachTerm, forEachWord, piecesOf, type Word } from "./terms.ts";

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
