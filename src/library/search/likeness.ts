// Rocchio's feedback, with the best matches taken as relevant: it lifts what is about the same thing in other words.
import { bestDistinct } from "./copies.ts";
import { forEachWordOf, postingsOf, type Table, topicWeight } from "./table.ts";

const EXAMPLES = 5;
const TOPIC_WORDS = 40;
/** An example's say falls steeply with its score, so that one clear winner is not outvoted. */
const SAY_POWER = 4;

/** For each row, its cosine with the topic of the best matches. */
export function likeness(table: Table, scores: Float64Array): Float64Array {
  const weightAt = (row: number, place: number): number => topicWeight(table, place) / (table.norms[row] as number);
  const examples = bestDistinct(table, scores, EXAMPLES).map(({ row }) => row);
  const says = examples.map((row) => (scores[row] as number) ** SAY_POWER);
  const total = says.reduce((a, b) => a + b, 0);
  const topic = new Map<number, number>();
  for (const [index, row] of examples.entries()) {
    forEachWordOf(table, row, (place) => {
      const term = table.terms[place] as number;
      topic.set(term, (topic.get(term) ?? 0) + ((says[index] as number) / total) * weightAt(row, place));
    });
  }
  const strongest = [...topic].sort((a, b) => b[1] - a[1]).slice(0, TOPIC_WORDS);
  const alike = new Float64Array(scores.length);
  for (const [term, list] of postingsOf(table, new Map(strongest).keys())) {
    const weight = topic.get(term) as number;
    for (let index = 0; index < list.length; index += 2) {
      const row = list[index] as number;
      (alike[row] as number) += weight * weightAt(row, list[index + 1] as number);
    }
  }
  return alike;
}
