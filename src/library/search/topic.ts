// Applies Rocchio's pseudo-relevance feedback: the best matches define a topic, and assets on that topic rank higher
// even if they use other words.
import { bestDistinct } from "./duplicates.ts";
import { forEachWordOf, postingsOf, type Table, topicWeight } from "./table.ts";

const EXAMPLES = 5;
const TOPIC_WORDS = 40;
/** An example's weight falls steeply with its score, so that one clear winner is not outvoted. */
const EXAMPLE_WEIGHT_POWER = 4;

/** Returns each row's cosine with the topic of the best matches. */
export function topicSimilarity(table: Table, scores: Float64Array): Float64Array {
  const weightAt = (row: number, offset: number): number => topicWeight(table, offset) / (table.norms[row] as number);
  const examples = bestDistinct(table, scores, EXAMPLES).map(({ row }) => row);
  const exampleWeights = examples.map((row) => (scores[row] as number) ** EXAMPLE_WEIGHT_POWER);
  const total = exampleWeights.reduce((a, b) => a + b, 0);
  const topic = new Map<number, number>();
  for (const [index, row] of examples.entries()) {
    forEachWordOf(table, row, (offset) => {
      const term = table.terms[offset] as number;
      topic.set(term, (topic.get(term) ?? 0) + ((exampleWeights[index] as number) / total) * weightAt(row, offset));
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
