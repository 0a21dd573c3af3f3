// Combines three signals: the query's words, its meaning, and similarity to the topic of the best matches by those two.
import { type AssetType, parseRef, typeOf } from "../refs.ts";
import { highest, isKeywords, match, readQuery } from "./match.ts";
import type { Table } from "./table.ts";
import { topicSimilarity } from "./topic.ts";

/** The embedding model's scores for a query. */
export interface SemanticScores {
  /** Each row's cosine similarity to the query. */
  cosines: Float64Array;
  /** The model knows most of the query's words. */
  isUnderstood: boolean;
}

interface Fusion {
  /** The score that the best match by meaning adds. The best match by words adds 1. */
  weight: number;
  /** If even the best cosine is below this, the model has found little, and its weight shrinks in proportion. */
  confidentCosine: number;
  /** If no asset has any of the words, nothing is listed unless the best cosine reaches this. */
  minCosineAlone: number;
}

// Meaning is a better signal for a sentence than for a few keywords. A single word may be an identifier that the model
// does not know, so for one word, meaning never outweighs the best match by words.
const WORD_FUSION: Fusion = { weight: 0.75, confidentCosine: 0.5, minCosineAlone: 0.25 };
const KEYWORD_FUSION: Fusion = { weight: 1.5, confidentCosine: 0.5, minCosineAlone: 0.25 };
const SENTENCE_FUSION: Fusion = { weight: 2.5, confidentCosine: 0.3, minCosineAlone: 0.15 };
const TOPIC_WEIGHT = { wordsAlone: 8, withMeaning: 4 };
/**
 * An asset with none of the query's words is listed only if it reaches one of these thresholds. For a single word, only
 * the cosine counts.
 */
const MIN_COSINE = 0.15;
const MIN_TOPIC_SIMILARITY = 0.05;
/**
 * In a small library, no better match pushes a chance match off the list. So a cosine must also reach this share of the
 * best.
 */
const SMALL_LIBRARY = { maxAssets: 100, minShare: 0.55 };
/** An asset that the query names gets this score, which keeps it first whatever the feedback. */
const NAMED_SCORE = 1.7;

/** Scales the scores in place, so that the best is 1. */
function scaled(scores: Float64Array): Float64Array {
  const best = highest(scores);
  for (let row = 0; row < scores.length; row++) (scores[row] as number) /= best;
  return scores;
}

/** Adds the semantic scores to the scores by words. */
function fuse(byWords: Float64Array, cosines: Float64Array, { weight, confidentCosine }: Fusion): Float64Array {
  const best = Math.max(highest(cosines), confidentCosine);
  const share = cosines.length <= SMALL_LIBRARY.maxAssets ? SMALL_LIBRARY.minShare : 0;
  const least = Math.max(MIN_COSINE, share * highest(cosines));
  const fused = byWords.map((score, row) => {
    const cosine = cosines[row] as number;
    return score > 0 || cosine >= least ? score + (weight * cosine) / best : 0;
  });
  return scaled(fused);
}

/**
 * Returns the top score for a query that matches only by meaning. It is scaled down because some asset is always
 * nearest, however far away.
 */
function trustInMeaningAlone(
  { cosines, isUnderstood }: SemanticScores,
  { minCosineAlone, confidentCosine }: Fusion,
): number {
  const best = cosines.reduce((a, b) => Math.max(a, b), 0);
  return isUnderstood && best >= minCosineAlone ? Math.min(1, best / confidentCosine) : 0;
}

/** Scores each row from 0 to 1. An asset that the query names scores higher. */
export function relevance(
  table: Table,
  query: string,
  type: AssetType | undefined,
  given: SemanticScores | undefined,
): Float64Array {
  const words = readQuery(query);
  const isOfType = type && table.refs.map((ref) => typeOf(parseRef(ref).id) === type);
  const only = (scores: Float64Array): Float64Array =>
    isOfType ? scores.map((score, row) => (isOfType[row] ? score : 0)) : scores;
  const byWords = scaled(only(match(table, words)));
  const isOneWord = !/\s/.test(query.trim());
  const fusion = isOneWord ? WORD_FUSION : isKeywords(words) ? KEYWORD_FUSION : SENTENCE_FUSION;
  const meaning = given && { ...given, cosines: only(given.cosines) };
  const top = meaning && !byWords.some((score) => score > 0) ? trustInMeaningAlone(meaning, fusion) : 1;
  const matches = meaning ? fuse(byWords, meaning.cosines, fusion) : byWords;
  const alike = only(topicSimilarity(table, matches));
  const topicWeight = TOPIC_WEIGHT[meaning ? "withMeaning" : "wordsAlone"];
  const scores = matches.map((score, row) => {
    const isListed = score > 0 || (words.length > 1 && (alike[row] as number) > MIN_TOPIC_SIMILARITY);
    return isListed ? score + topicWeight * (alike[row] as number) : 0;
  });
  const asName = query.trim().toLowerCase().replace(/\s+/g, "-");
  return scaled(scores).map((score, row) =>
    score > 0 && (table.refs[row] as string).toLowerCase().endsWith(`/${asName}`) ? NAMED_SCORE : top * score,
  );
}
