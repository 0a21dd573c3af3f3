// Collections often carry the same agent or skill in many plugins, each with a few lines changed. Search should list it
// once.
import { basename } from "node:path";
import TinyQueue from "tinyqueue";
import { type AssetType, parseRef, typeOf } from "../refs.ts";
import { BODY, countIn, DESCRIPTION } from "./counts.ts";
import { type Card, cardAt, forEachWordOf, type Table } from "./table.ts";

/**
 * Only these types are deduplicated, because one word may be an important difference between two notes, scripts or
 * workflows.
 */
const COPIED_TYPES: AssetType[] = ["skill", "agent", "command", "instruction"];

/** The share of words that two assets must have in common to be duplicates, depending on what else they share. */
const MIN_OVERLAP = { nameAndDescription: 0.5, name: 0.75, description: 0.9 };

/** An asset is compared with only this many of those that share its name or description, which bounds the time. */
const MAX_COMPARED = 20;

/** A row of the table, with its ref and its card. */
export interface Row extends Card {
  row: number;
  bundle: string;
  id: string;
}

/** Words that occur only in the name are ignored, since a copy's name and path often include those of its plugin. */
function proseWordsOf(table: Table, { row }: Row): Set<number> {
  const words = new Set<number>();
  forEachWordOf(table, row, (offset) => {
    const counts = table.counts[offset] as number;
    if (countIn(counts, DESCRIPTION) + countIn(counts, BODY) > 0) words.add(table.terms[offset] as number);
  });
  return words;
}

function jaccard(first: Set<number>, second: Set<number>): number {
  const shared = [...first].filter((word) => second.has(word)).length;
  return shared / (first.size + second.size - shared);
}

const isOwn = ({ bundle }: Row): boolean => bundle === "project" || bundle === "user";

/** The two rows must be of the same type, and share a name or a description. */
function isNearCopy(table: Table, first: Row, second: Row): boolean {
  // Whoever has edited their own copy of another bundle's asset wants to see both.
  if (first.bundle !== second.bundle && (isOwn(first) || isOwn(second))) return false;
  const sameName = basename(first.id) === basename(second.id) || first.name === second.name;
  const sameDescription = first.description === second.description;
  const least = MIN_OVERLAP[sameName ? (sameDescription ? "nameAndDescription" : "name") : "description"];
  return jaccard(proseWordsOf(table, first), proseWordsOf(table, second)) >= least;
}

/** Returns what a near copy would share with this asset. */
function keysOf({ id, name, description }: Row): string[] {
  const type = typeOf(id);
  if (!COPIED_TYPES.includes(type)) return [];
  return [`${type} file ${basename(id)}`, `${type} name ${name}`, `${type} description ${description}`];
}

/**
 * Returns up to `limit` of the rows that have a score, best first, without copies of a better one. Equals keep their
 * order.
 */
export function bestDistinct(table: Table, scores: Float64Array, limit: number): Row[] {
  const scored: number[] = [];
  for (let row = 0; row < scores.length; row++) if ((scores[row] as number) > 0) scored.push(row);
  const best = new Map<number | undefined, Row>();
  const byKey = new Map<string, Row[]>();
  // Thousands of rows may have a score, and a heap orders only the few that are taken.
  const heap = new TinyQueue(scored, (a, b) => (scores[b] as number) - (scores[a] as number) || a - b);
  for (let row = heap.pop(); row !== undefined && best.size < limit; row = heap.pop()) {
    if (best.has(table.digests[row])) continue;
    const { bundle = "", id } = parseRef(table.refs[row] as string);
    const found: Row = { ...JSON.parse(cardAt(table, row)), row, bundle, id };
    const keys = keysOf(found);
    const rivals = new Set(keys.flatMap((key) => byKey.get(key) ?? []));
    if ([...rivals].some((other) => isNearCopy(table, other, found))) continue;
    best.set(table.digests[row], found);
    for (const key of keys) byKey.set(key, [...(byKey.get(key) ?? []), found].slice(0, MAX_COMPARED));
  }
  return [...best.values()];
}
