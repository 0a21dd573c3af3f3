// Scores each row against the words of a query, with BM25F over whole words and again over their n-grams.
import { stem } from "porter2";
import { BODY, countIn, DESCRIPTION, NAME } from "./counts.ts";
import { FILLER_WORDS } from "./stop-words.ts";
import { idf, postingsOf, type Table } from "./table.ts";
import { forEachWord, ngramsOf, type Word } from "./terms.ts";

/** The weights are for the name, the description and the body. */
const WORD_FIELD_WEIGHTS = [3, 1.5, 0.2] as const;
const NGRAM_FIELD_WEIGHTS = [2, 1, 0] as const;
/** These three are BM25's k1, b and k3. */
const SATURATION = 2;
const LENGTH_BIAS = 0.9;
const QUERY_SATURATION = 1;
/** With a power above 1, a rare word outweighs several common ones. Task descriptions are full of common words. */
const IDF_POWER = 1.3;
const FILLER_WEIGHT = 0.3;
const NGRAM_WEIGHT = 0.5;
/** A row that lacks a word still matches it if it has more than this share of the word's n-grams. */
const MIN_SHARE = 0.5;
const COVERAGE_POWER = 0.5;
/** A longer query is a sentence, and no asset is expected to hold all of its words. */
const MAX_KEYWORDS = 4;

export interface QueryWord {
  word: Word;
  weight: number;
}

/** Stop words count only in a query that has no others. */
export function readQuery(query: string): QueryWord[] {
  const all: Word[] = [];
  forEachWord(query, (word) => all.push(word));
  const significant = all.filter(({ isStop }) => !isStop);
  const times = new Map<number, [Word, number]>();
  for (const word of significant.length > 0 ? significant : all)
    times.set(word.term, [word, (times.get(word.term)?.[1] ?? 0) + 1]);
  const fillers = new Set([...FILLER_WORDS].map((each) => stem(each)));
  return [...times.values()].map(([word, count]) => ({
    word,
    weight: ((fillers.has(word.stem) ? FILLER_WEIGHT : 1) * count) / (count + QUERY_SATURATION),
  }));
}

export function isKeywords(query: QueryWord[]): boolean {
  return query.length <= MAX_KEYWORDS;
}

/** Returns BM25's length normalization for each row and field. Counts in a longer field are divided by more. */
function lengthNorms({ lengths, refs }: Table): Float64Array {
  const totals = [0, 0, 0];
  for (let index = 0; index < lengths.length; index++) (totals[index % 3] as number) += lengths[index] as number;
  const norms = new Float64Array(lengths.length);
  for (let index = 0; index < lengths.length; index++) {
    const relative = ((lengths[index] as number) * refs.length) / (totals[index % 3] || 1);
    norms[index] = 1 - LENGTH_BIAS + LENGTH_BIAS * relative;
  }
  return norms;
}

/** Returns the highest score, or 1 if all are 0, so that it is safe to divide by. */
export function highest(scores: Float64Array): number {
  return scores.reduce((a, b) => Math.max(a, b), 0) || 1;
}

/** Returns a score for each row, which is 0 where nothing matches. */
export function match(table: Table, query: QueryWord[]): Float64Array {
  const rows = table.refs.length;
  const terms = query.flatMap(({ word }) => [word.term, ...ngramsOf(word)]);
  const postings = postingsOf(table, terms);
  const norms = lengthNorms(table);
  const scores = new Float64Array(rows);
  const covered = new Float64Array(rows);
  const isMatch = new Uint8Array(rows);
  const shared = new Uint8Array(rows);
  const score = (
    term: number,
    weight: number,
    fields: readonly [number, number, number],
    met: (row: number, rare: number) => void,
  ): void => {
    const list = postings.get(term) as number[];
    const rare = idf(list.length / 2, rows) ** IDF_POWER;
    for (let index = 0; index < list.length; index += 2) {
      const row = list[index] as number;
      const counts = table.counts[list[index + 1] as number] as number;
      const frequency =
        (fields[0] * countIn(counts, NAME)) / (norms[3 * row] as number) +
        (fields[1] * countIn(counts, DESCRIPTION)) / (norms[3 * row + 1] as number) +
        (fields[2] * countIn(counts, BODY)) / (norms[3 * row + 2] as number);
      (scores[row] as number) += (weight * rare * frequency) / (frequency + SATURATION);
      met(row, rare);
    }
  };
  for (const { word, weight } of query) {
    score(word.term, weight, WORD_FIELD_WEIGHTS, (row, rare) => {
      isMatch[row] = 1;
      (covered[row] as number) += weight * rare;
    });
    const ngrams = ngramsOf(word);
    shared.fill(0);
    for (const ngram of ngrams) {
      score(ngram, (NGRAM_WEIGHT * weight) / ngrams.length, NGRAM_FIELD_WEIGHTS, (row) => {
        if (++(shared[row] as number) > MIN_SHARE * ngrams.length) isMatch[row] = 1;
      });
    }
  }
  // Holding more of the keywords is worth more than holding one of them often.
  const power = isKeywords(query) ? COVERAGE_POWER : 0;
  const most = highest(covered);
  return scores.map((each, row) => (isMatch[row] ? each * (0.1 + (covered[row] as number) / most) ** power : 0));
}
