// Collections carry one agent or skill in many plugins, each time with a few lines changed. A result lists it once.
import { basename } from "node:path";
import { type AssetType, parseRef, typeOf } from "../refs.ts";
import { BODY, countIn, DESCRIPTION } from "./counts.ts";
import { type Card, cardAt, forEachWordOf, type Table } from "./table.ts";

/** Two notes, scripts or workflows that differ in one word may differ in all that matters. */
const COPIED_TYPES: AssetType[] = ["skill", "agent", "command", "instruction"];

/** The share of their words that two assets must have in common, by what else they have in common. */
const LEAST_OVERLAP = { nameAndDescription: 0.5, name: 0.75, description: 0.9 };

/** A row, with what it takes to compare it. */
export interface Candidate extends Card {
  row: number;
  bundle: string;
  id: string;
}

export function candidateAt(table: Table, row: number): Candidate {
  const { bundle = "", id } = parseRef(table.refs[row] as string);
  return { ...(JSON.parse(cardAt(table, row)) as Card), row, bundle, id };
}

/** The Jaccard index of two rows' words. */
function overlap(table: Table, first: number, second: number): number {
  const [ofFirst, ofSecond] = [first, second].map((row) => {
    const words = new Set<number>();
    forEachProseWordOf(table, row, (place) => words.add(table.terms[place] as number));
    return words;
  }) as [Set<number>, Set<number>];
  const shared = [...ofFirst].filter((word) => ofSecond.has(word)).length;
  return shared / (ofFirst.size + ofSecond.size - shared);
}

/** Words that only the name has are passed over, since a copy's name and path often hold those of its plugin. */
function forEachProseWordOf(table: Table, row: number, visit: (place: number) => void): void {
  forEachWordOf(table, row, (place) => {
    const counts = table.counts[place] as number;
    if (countIn(counts, DESCRIPTION) + countIn(counts, BODY) > 0) visit(place);
  });
}

const isOwn = ({ bundle }: Candidate): boolean => bundle === "project" || bundle === "user";

export function isCopy(table: Table, first: Candidate, second: Candidate): boolean {
  if (table.digests[first.row] === table.digests[second.row]) return true;
  const type = typeOf(first.id);
  if (type !== typeOf(second.id) || !COPIED_TYPES.includes(type)) return false;
  // Whoever has edited their own copy of another bundle's asset wants to see both.
  if (first.bundle !== second.bundle && (isOwn(first) || isOwn(second))) return false;
  const sameName = basename(first.id) === basename(second.id) || first.name === second.name;
  const sameDescription = first.description === second.description;
  if (!sameName && !sameDescription) return false;
  const least = LEAST_OVERLAP[sameName ? (sameDescription ? "nameAndDescription" : "name") : "description"];
  return overlap(table, first.row, second.row) >= least;
}
