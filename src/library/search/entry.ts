import { BODY, DESCRIPTION, type Field, NAME, TermCounter } from "./counts.ts";
import { readIndexed } from "./indexed.ts";
import type { Card, Entry } from "./table.ts";
import { forEachTerm, forEachWord, ngramsOf, type Word } from "./terms.ts";

export function readEntry(id: string, path: string): Entry {
  const { name, description, keywords, body, tokens, digest } = readIndexed(id, path);
  const counter = new TermCounter();
  const addWithNgrams = (word: Word, field: Field): void => {
    counter.add(word.term, field);
    for (const ngram of ngramsOf(word)) counter.add(ngram, field);
  };

  const named = new Map<number, Word>();
  forEachWord(`${id.slice(id.indexOf("/"))} ${name}`, (word) => named.set(word.term, word));
  for (const word of named.values()) addWithNgrams(word, NAME);
  forEachWord(`${description} ${keywords}`, (word) => word.isStop || addWithNgrams(word, DESCRIPTION));
  forEachTerm(body, (term) => counter.add(term, BODY));

  const card: Card = { name, description, tokens };
  return {
    card: JSON.stringify(card),
    digest,
    terms: new Int32Array(counter.terms),
    counts: new Uint16Array(counter.counts),
  };
}
