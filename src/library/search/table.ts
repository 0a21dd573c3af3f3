// The in-memory index holds the terms of every asset, one asset after another. A query scans all of it, which takes
// milliseconds. In return, an update only has to concatenate old rows and new ones.
import { BODY, countIn, DESCRIPTION, NAME } from "./counts.ts";
import { isNgram } from "./terms.ts";

/** The fields that a search result shows. */
export interface Card {
  name: string;
  description: string;
  tokens: number;
}

/** One asset's row. It depends on nothing but that asset. */
export interface Entry {
  /** The `Card` stays as JSON text, because few are ever read. */
  card: string;
  /** A hash of its type, name and text, which identical copies share. */
  digest: number;
  terms: Int32Array;
  counts: Uint16Array;
}

export interface Table {
  /** Full refs, in the order in which they are looked up. */
  refs: string[];
  /**
   * All the rows' cards in one string, at the offsets in `cardStarts`. Thousands of strings would slow garbage
   * collection.
   */
  cards: string;
  cardStarts: Uint32Array;
  digests: Float64Array;
  /** Row `n` occupies the offsets from `starts[n]` up to `starts[n + 1]` in `terms` and `counts`. */
  starts: Uint32Array;
  terms: Int32Array;
  counts: Uint16Array;
  /** For each row, the number of words in its name, its description and its body. */
  lengths: Uint32Array;
  /**
   * The number of rows that have each word, indexed by the low bits of its term. A rare collision only blurs topic
   * similarity.
   */
  spread: Uint32Array;
  /** For each row, the length of its vector of `topicWeight`s. */
  norms: Float64Array;
}

/** This shift keeps the sieve, a one-hash Bloom filter, small enough for the processor's L1 cache. */
const SIEVE_SHIFT = 18;

/** Returns the inverse document frequency of a term that occurs in `having` rows. */
export function idf(having: number, rows: number): number {
  return Math.log(1 + (Math.max(0, rows - having) + 0.5) / (having + 0.5));
}

/** Returns the TF-IDF weight of the word at this offset, which is how much it says about its row's topic. */
export function topicWeight({ refs, terms, counts, spread }: Table, offset: number): number {
  const count = counts[offset] as number;
  const weighed = 3 * countIn(count, NAME) + 1.5 * countIn(count, DESCRIPTION) + 0.3 * countIn(count, BODY);
  return Math.log(1 + weighed) * idf(spread[bucketOf(terms[offset] as number, spread)] as number, refs.length);
}

function bucketOf(term: number, spread: Uint32Array): number {
  return (term >>> 1) & (spread.length - 1);
}

export function cardAt({ cards, cardStarts }: Table, row: number): string {
  return cards.slice(cardStarts[row], cardStarts[row + 1]);
}

export function entryAt(table: Table, row: number): Entry {
  const { starts, terms, counts } = table;
  const [start, end] = [starts[row], starts[row + 1]];
  const digest = table.digests[row] as number;
  return { card: cardAt(table, row), digest, terms: terms.subarray(start, end), counts: counts.subarray(start, end) };
}

export function forEachWordOf({ starts, terms }: Table, row: number, visit: (offset: number) => void): void {
  for (let offset = starts[row] as number, end = starts[row + 1] as number; offset < end; offset++) {
    if (!isNgram(terms[offset] as number)) visit(offset);
  }
}

/** Builds a table. Statistics across rows are recomputed, so an updated table ranks exactly like a fresh one. */
export function tableOf(refs: string[], entries: Entry[]): Table {
  const size = entries.reduce((sum, { terms }) => sum + terms.length, 0);
  const table: Table = {
    refs,
    cards: entries.map(({ card }) => card).join(""),
    cardStarts: new Uint32Array(refs.length + 1),
    digests: Float64Array.from(entries, ({ digest }) => digest),
    starts: new Uint32Array(refs.length + 1),
    terms: new Int32Array(size),
    counts: new Uint16Array(size),
    lengths: new Uint32Array(3 * refs.length),
    spread: new Uint32Array(2 ** Math.min(19, Math.ceil(Math.log2(16 * size + 1)))),
    norms: new Float64Array(refs.length),
  };
  const { cardStarts, starts, terms, counts, lengths, spread, norms } = table;
  for (const [row, entry] of entries.entries()) {
    const start = starts[row] as number;
    cardStarts[row + 1] = (cardStarts[row] as number) + entry.card.length;
    terms.set(entry.terms, start);
    counts.set(entry.counts, start);
    starts[row + 1] = start + entry.terms.length;
    let [name, description, body] = [0, 0, 0];
    forEachWordOf(table, row, (offset) => {
      const count = counts[offset] as number;
      name += countIn(count, NAME);
      description += countIn(count, DESCRIPTION);
      body += countIn(count, BODY);
      (spread[bucketOf(terms[offset] as number, spread)] as number)++;
    });
    lengths.set([name, description, body], 3 * row);
  }
  for (const row of entries.keys()) {
    let squares = 0;
    forEachWordOf(table, row, (offset) => {
      squares += topicWeight(table, offset) ** 2;
    });
    norms[row] = Math.sqrt(squares);
  }
  return table;
}

/** Returns the next offset whose term passes the sieve. The loop compiles to faster code as a separate function. */
function nextPassing(terms: Int32Array, sieve: Uint8Array, from: number): number {
  let offset = from;
  for (const end = terms.length; offset < end && sieve[(terms[offset] as number) >>> SIEVE_SHIFT] === 0; ) offset++;
  return offset;
}

/** Returns, for each wanted term, the rows that have it and its offset in each: `[row, offset, row, offset, …]`. */
export function postingsOf({ starts, terms }: Table, wanted: Iterable<number>): Map<number, number[]> {
  const postings = new Map<number, number[]>();
  const sieve = new Uint8Array(2 ** (32 - SIEVE_SHIFT));
  for (const term of wanted) {
    postings.set(term, []);
    sieve[term >>> SIEVE_SHIFT] = 1;
  }
  let row = 0;
  for (
    let offset = nextPassing(terms, sieve, 0);
    offset < terms.length;
    offset = nextPassing(terms, sieve, offset + 1)
  ) {
    while ((starts[row + 1] as number) <= offset) row++;
    postings.get(terms[offset] as number)?.push(row, offset);
  }
  return postings;
}
