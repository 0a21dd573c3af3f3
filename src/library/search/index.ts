import { bundlesIn, type Places } from "../bundles.ts";
import { boostsOf } from "../improve/boosts.ts";
import { type AssetType, parseRef, typeOf } from "../refs.ts";
import { bestFirst, likeness } from "./likeness.ts";
import { highest, match, readQuery } from "./match.ts";
import { freshIndex } from "./refresh.ts";
import { type Card, cardAt, type Table } from "./table.ts";

export interface Hit {
  /** It has its bundle if that is an added one, or if the ref would name another asset without it. */
  ref: string;
  type: AssetType;
  name: string;
  description: string;
  /** It compares the hits of one query, and means nothing across queries. */
  score: number;
  bundle: string;
  /** What loading all of it costs. */
  tokens: number;
}

export interface SearchOptions {
  type?: AssetType | undefined;
  limit: number;
}

const LIKENESS_WEIGHT = 8;
/** An asset with none of the words is listed only from this likeness up, and never for a query of one word. */
const LEAST_LIKENESS = 0.05;
/** Enough to stay first whatever the feedback. */
const NAMED_SCORE = 1.7;
/** How far feedback may move a score, as a share of it. */
const BOOST_REACH = 0.25;

const idOf = (ref: string): string => ref.slice(ref.indexOf("//") + 2);

/** From 0 to 1 for each row, but for an asset that the query names. */
function relevance(table: Table, query: string, type: AssetType | undefined): Float64Array {
  const words = readQuery(query);
  const only = (scores: Float64Array): Float64Array =>
    type ? scores.map((score, row) => (typeOf(idOf(table.refs[row] as string)) === type ? score : 0)) : scores;
  const matches = only(match(table, words));
  const alike = only(likeness(table, matches));
  const bestMatch = highest(matches);
  const scores = matches.map((score, row) => {
    const isListed = score > 0 || (words.length > 1 && (alike[row] as number) > LEAST_LIKENESS);
    return isListed ? score / bestMatch + LIKENESS_WEIGHT * (alike[row] as number) : 0;
  });
  const best = highest(scores);
  const asName = query.trim().toLowerCase().replace(/\s+/g, "-");
  return scores.map((score, row) => {
    const isNamed = score > 0 && (table.refs[row] as string).toLowerCase().endsWith(`/${asName}`);
    return isNamed ? NAMED_SCORE : score / best;
  });
}

/** Copies have equal cards and share their feedback. Otherwise one that is voted down would only give way to its twin. */
function applyBoosts(table: Table, scores: Float64Array, boosts: ReadonlyMap<string, number>): void {
  if (boosts.size === 0) return;
  const byCard = new Map<string, number>();
  for (const [row, ref] of table.refs.entries()) {
    const boost = boosts.get(ref);
    if (boost) byCard.set(cardAt(table, row), (byCard.get(cardAt(table, row)) ?? 0) + boost);
  }
  for (const [row, score] of scores.entries()) {
    if (score > 0)
      scores[row] = score * (1 + BOOST_REACH * Math.max(-1, Math.min(1, byCard.get(cardAt(table, row)) || 0)));
  }
}

export function search(places: Places, query: string, { type, limit }: SearchOptions): Hit[] {
  const table = freshIndex(places, bundlesIn(places));
  const scores = relevance(table, query, type);
  applyBoosts(table, scores, boostsOf(places));
  const hits = new Map<string, Hit>();
  for (const row of bestFirst(scores)) {
    if (hits.size === limit) break;
    const { name, description, tokens, digest }: Card = JSON.parse(cardAt(table, row));
    if (hits.has(digest)) continue;
    const full = table.refs[row] as string;
    const { bundle = "", id } = parseRef(full);
    const isShort = bundle === "project" || (bundle === "user" && !table.refs.includes(`project//${id}`));
    const score = Number((scores[row] as number).toPrecision(4));
    hits.set(digest, { ref: isShort ? id : full, type: typeOf(id), name, description, score, bundle, tokens });
  }
  return [...hits.values()];
}
