// Combines the three signals: the query's words, its meaning, and likeness to the best matches of those two.
import { type AssetType, parseRef, typeOf } from "../refs.ts";
import { likeness } from "./likeness.ts";
import { highest, isKeywords, match, readQuery } from "./match.ts";
import type { Table } from "./table.ts";

interface Fusion {
  /** What the best match by meaning adds, where the best match by words adds 1. */
  weight: number;
  /** Where even the best cosine is below this, the model has found little, and its weight shrinks to match. */
  confidentCosine: number;
}

// Meaning tells more of a sentence than of a few keywords. A single word may be an identifier that the model has never
// met, so there meaning alone never outweighs the best match by words.
const WORD_FUSION: Fusion = { weight: 0.75, confidentCosine: 0.5 };
const KEYWORD_FUSION: Fusion = { weight: 1.5, confidentCosine: 0.5 };
const SENTENCE_FUSION: Fusion = { weight: 2.5, confidentCosine: 0.3 };
const LIKENESS_WEIGHT = { wordsAlone: 8, withMeaning: 4 };
/** An asset with none of the words is listed only from one of these up. Likeness never lists it for a single word. */
const LEAST_COSINE = 0.15;
const LEAST_LIKENESS = 0.05;
/** Enough to stay first whatever the feedback. */
const NAMED_SCORE = 1.7;

/** Scales the scores in place, so that the best is 1. */
function scaled(scores: Float64Array): Float64Array {
  const best = highest(scores);
  for (let row = 0; row < scores.length; row++) (scores[row] as number) /= best;
  return scores;
}

/** Adds meaning to scores by words. */
function fuse(byWords: Float64Array, cosines: Float64Array, { weight, confidentCosine }: Fusion): Float64Array {
  const best = Math.max(highest(cosines), confidentCosine);
  const fused = byWords.map((score, row) => {
    const cosine = cosines[row] as number;
    return score > 0 || cosine >= LEAST_COSINE ? score + (weight * cosine) / best : 0;
  });
  return scaled(fused);
}

/** From 0 to 1 for each row, but for an asset that the query names. `cosines` has each row's similarity in meaning. */
export function relevance(
  table: Table,
  query: string,
  type: AssetType | undefined,
  cosines: Float64Array | undefined,
): Float64Array {
  const words = readQuery(query);
  const isOfType = type && table.refs.map((ref) => typeOf(parseRef(ref).id) === type);
  const only = (scores: Float64Array): Float64Array =>
    isOfType ? scores.map((score, row) => (isOfType[row] ? score : 0)) : scores;
  const byWords = scaled(only(match(table, words)));
  const isOneWord = !/\s/.test(query.trim());
  const fusion = isOneWord ? WORD_FUSION : isKeywords(words) ? KEYWORD_FUSION : SENTENCE_FUSION;
  const matches = cosines ? fuse(byWords, only(cosines), fusion) : byWords;
  const alike = only(likeness(table, matches));
  const likenessWeight = LIKENESS_WEIGHT[cosines ? "withMeaning" : "wordsAlone"];
  const scores = matches.map((score, row) => {
    const isListed = score > 0 || (words.length > 1 && (alike[row] as number) > LEAST_LIKENESS);
    return isListed ? score + likenessWeight * (alike[row] as number) : 0;
  });
  const asName = query.trim().toLowerCase().replace(/\s+/g, "-");
  return scaled(scores).map((score, row) =>
    score > 0 && (table.refs[row] as string).toLowerCase().endsWith(`/${asName}`) ? NAMED_SCORE : score,
  );
}
