import { PawlError } from "../../base/errors.ts";
import { bundlesIn } from "../bundle-order.ts";
import type { Roots } from "../bundles.ts";
import { isEnabled, recordModelError } from "../embeddings/model.ts";
import type { OnProgress } from "../embeddings/vectors.ts";
import { boostsOf } from "../improve/boosts.ts";
import { withoutTypeSuffix } from "../layouts.ts";
import { type AssetType, typeOf } from "../refs.ts";
import { bestDistinct, type Row } from "./duplicates.ts";
import { freshIndex, type Index } from "./refresh.ts";
import { relevance, type SemanticScores } from "./relevance.ts";
import type { Table } from "./table.ts";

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

/** What a search by meaning tells its caller on the way. */
export interface Listeners {
  /** Called while new and changed assets are embedded. */
  onProgress?: OnProgress | undefined;
  /**
   * Called if the model cannot be used, with why and what to do, and whether no earlier search has been told that. The hits are
   * then by words alone.
   */
  onNotice?: ((notice: string, isNew: boolean) => void) | undefined;
}

export interface SearchOptions extends Listeners {
  type?: AssetType | undefined;
  limit: number;
}

/** How far feedback may move a score, as a share of it. */
const BOOST_REACH = 0.25;

export function noticeOf({ message, hint }: PawlError): string {
  return `${message}, so search goes by words alone. ${hint}`;
}

async function semanticScoresOf(
  roots: Roots,
  index: Index,
  query: string,
  { onProgress, onNotice }: Listeners,
): Promise<SemanticScores | undefined> {
  if (!isEnabled(roots)) return undefined;
  const { similarities } = await import("../embeddings/similarity.ts");
  try {
    const meaning = await similarities(roots, index, query, onProgress);
    recordModelError(roots, "");
    return meaning;
  } catch (error) {
    if (!(error instanceof PawlError)) throw error;
    onNotice?.(noticeOf(error), recordModelError(roots, error.message));
    return undefined;
  }
}

/** Identical copies share their feedback. Otherwise one that is voted down would only give way to its twin. */
function applyBoosts({ refs, digests }: Table, scores: Float64Array, boosts: ReadonlyMap<string, number>): void {
  if (boosts.size === 0) return;
  const byDigest = new Map<number | undefined, number>();
  const rows = new Map(refs.map((ref, row) => [ref, row]));
  for (const [ref, boost] of boosts) {
    // Pawl 0.1.0 stored votes on `debug.agent.md` under `agents/debug.agent`.
    const row = rows.get(ref) ?? rows.get(withoutTypeSuffix(ref));
    if (row !== undefined) byDigest.set(digests[row], (byDigest.get(digests[row]) ?? 0) + boost);
  }
  for (const [row, score] of scores.entries()) {
    scores[row] = score * (1 + BOOST_REACH * Math.max(-1, Math.min(1, byDigest.get(digests[row]) || 0)));
  }
}

function hitOf({ refs }: Table, { bundle, id, name, description, tokens }: Row, score: number): Hit {
  const isShort = bundle === "project" || (bundle === "user" && !refs.includes(`project//${id}`));
  const ref = isShort ? id : `${bundle}//${id}`;
  return { ref, type: typeOf(id), name, description, score: Number(score.toPrecision(4)), bundle, tokens };
}

export async function search(roots: Roots, query: string, options: SearchOptions): Promise<Hit[]> {
  const index = freshIndex(roots, bundlesIn(roots));
  const scores = relevance(index, query, options.type, await semanticScoresOf(roots, index, query, options));
  applyBoosts(index, scores, boostsOf(roots));
  return bestDistinct(index, scores, options.limit).map((found) => hitOf(index, found, scores[found.row] as number));
}
