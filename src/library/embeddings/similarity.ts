import type { Roots } from "../bundles.ts";
import type { Index } from "../search/refresh.ts";
import type { SemanticScores } from "../search/relevance.ts";
import { openModel } from "./embedder.ts";
import { SHAPE } from "./model.ts";
import type { Quantized } from "./quantize.ts";
import { sentencesOf } from "./sentences.ts";
import { roundUp, Simd } from "./simd.ts";
import { freshVectors, type OnProgress } from "./vectors.ts";

/** Returns, for each row of `vectors`, its highest cosine with any of the queries, or 0. */
function bestCosines(queries: Float32Array[], vectors: Quantized): Float64Array {
  const { width } = SHAPE;
  const assets = vectors.scales.length;
  const [rows, columns] = [roundUp(queries.length, 2), roundUp(assets, 4)];
  const simd = new Simd(columns * (width + 8) + 4 * rows * (width + columns), { rows, width });
  const [input, output] = [simd.floats(rows * width), simd.floats(rows * columns)];
  for (const [row, query] of queries.entries()) input.set(query, row * width);
  simd.linear(input, queries.length, simd.load({ ...vectors, bias: new Float32Array(assets) }), output);
  const best = new Float64Array(assets);
  for (const row of queries.keys()) {
    for (let asset = 0; asset < assets; asset++) {
      best[asset] = Math.max(best[asset] as number, output[row * columns + asset] as number);
    }
  }
  return best;
}

/**
 * Scores each row of the index by how close it is to the query in meaning, from 0 to 1. Each sentence of a task may
 * need a different asset, so a row gets its best score over the sentences. Returns undefined if the model cannot read
 * the query.
 */
export async function similarities(
  roots: Roots,
  index: Index,
  query: string,
  onProgress?: OnProgress,
): Promise<SemanticScores | undefined> {
  const { embed, knowsWords } = openModel(roots);
  const sentences = sentencesOf(query);
  if (sentences.length === 0 || index.refs.length === 0) return undefined;
  const vectors = await freshVectors(roots, index, embed, onProgress);
  return { cosines: bestCosines(sentences.map(embed), vectors), isUnderstood: knowsWords(query) };
}
