// Keeps a vector for each asset in a project's index. Vectors are keyed by the digest of the content, so they are never
// stale, and a moved asset, or one that another project has embedded, costs nothing.
import { rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setImmediate as yieldToEvents } from "node:timers/promises";
import type { Roots } from "../bundles.ts";
import { entriesOf } from "../disk.ts";
import { parseRef } from "../refs.ts";
import { cachePath, readCache, writeCache } from "../search/cache.ts";
import { readIndexed } from "../search/indexed.ts";
import type { Index } from "../search/refresh.ts";
import type { Embed } from "./embedder.ts";
import { MODEL_KEY, SHAPE } from "./model.ts";
import { type Quantized, quantize } from "./quantize.ts";

/** `download` and `read` count bytes, and `embed` counts assets. */
export type OnProgress = (progress: { task: "download" | "read" | "embed"; done: number; total: number }) => void;

interface Vectors extends Quantized {
  /** The digest of what each row was made from, or 0 for a row that has no vector yet. */
  digests: Float64Array;
}

/** Raise the number with any change to how an asset becomes a vector. */
const KEY = `1 ${MODEL_KEY}`;
const SUFFIX = ".vectors";
/** The model cannot read these letters, and they would make an asset look like any query that it cannot read either. */
const OTHER_SCRIPTS = /[^\P{L}\p{sc=Latin}]+/gu;
/** Work is saved after this many assets, so that an interrupted search loses little. */
const SAVE_EVERY = 100;

/** Searches in one process run one at a time, because otherwise each would embed the same new assets. */
let queue: Promise<unknown> = Promise.resolve();

function allVectorFiles(roots: Roots): string[] {
  const folder = dirname(cachePath(roots));
  return entriesOf(folder).flatMap(({ name }) => (name.endsWith(SUFFIX) ? [join(folder, name)] : []));
}

export function removeVectors(roots: Roots): void {
  for (const path of allVectorFiles(roots)) rmSync(path, { force: true });
}

/** Copies into `vectors` those of the `missing` rows that `source` has, and returns the others. */
function reuse(source: Vectors | undefined, vectors: Vectors, missing: number[], { digests }: Index): number[] {
  if (!source) return missing;
  const { width } = SHAPE;
  const sourceRows = new Map(Array.from(source.digests, (digest, row) => [digest, row]));
  return missing.filter((row) => {
    const from = sourceRows.get(digests[row] as number);
    if (from === undefined) return true;
    vectors.values.set(source.values.subarray(from * width, (from + 1) * width), row * width);
    vectors.scales[row] = source.scales[from] as number;
    vectors.digests[row] = digests[row] as number;
    return false;
  });
}

function embedRow(index: Index, row: number, vectors: Vectors, embed: Embed): void {
  const { id } = parseRef(index.refs[row] as string);
  const { description, keywords, body, digest } = readIndexed(id, index.files[row] as string);
  const title = basename(id).replace(/[-_]+/g, " ");
  const text = `${title}: ${description} ${keywords}\n${body}`.replace(OTHER_SCRIPTS, " ");
  const { values, scales } = quantize(embed(text), SHAPE.width);
  vectors.values.set(values, row * SHAPE.width);
  vectors.scales.set(scales, row);
  // The file may have changed since it was indexed, so this is the digest of what was read just now.
  vectors.digests[row] = digest;
}

async function refresh(roots: Roots, index: Index, embed: Embed, onProgress?: OnProgress): Promise<Quantized> {
  const path = cachePath(roots) + SUFFIX;
  const rows = index.digests.length;
  const old = readCache<Vectors>(path, KEY);
  if (old?.digests.length === rows && old.digests.every((digest, row) => digest === index.digests[row])) return old;

  const vectors: Vectors = {
    values: new Int8Array(rows * SHAPE.width),
    scales: new Float32Array(rows),
    digests: new Float64Array(rows),
  };
  let missing = reuse(old, vectors, [...index.digests.keys()], index);
  for (const other of allVectorFiles(roots)) {
    if (missing.length > 0 && other !== path) missing = reuse(readCache(other, KEY), vectors, missing, index);
  }
  // Identical copies are embedded only once.
  const distinct = [...new Map(missing.map((row) => [index.digests[row], row])).values()];
  for (const [place, row] of distinct.entries()) {
    embedRow(index, row, vectors, embed);
    if ((place + 1) % SAVE_EVERY === 0) writeCache(path, KEY, vectors);
    onProgress?.({ task: "embed", done: place + 1, total: distinct.length });
    await yieldToEvents();
  }
  reuse(vectors, vectors, missing, index);
  writeCache(path, KEY, vectors);
  return vectors;
}

/** Returns a vector for each row of the index. Only the assets whose content is new are embedded. */
export function freshVectors(roots: Roots, index: Index, embed: Embed, onProgress?: OnProgress): Promise<Quantized> {
  const turn = queue.then(() => refresh(roots, index, embed, onProgress));
  queue = turn.catch(() => {});
  return turn;
}
