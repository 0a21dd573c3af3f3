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
  /** The ref includes the bundle if that is an added one, or if the short ref would name another asset. */
  ref: string;
  type: AssetType;
  name: string;
  description: string;
  /** The score orders the hits of one query, and cannot be compared across queries. */
  score: number;
  bundle: string;
  /** The estimated number of tokens in the whole asset. */
  tokens: number;
}

/** The callbacks through which a semantic search reports to its caller. */
export interface Listeners {
  /** This is called while new and changed assets are embedded. */
  onProgress?: OnProgress | undefined;
  /**
   * This is called if the model cannot be used, and the search then goes by words alone. `notice` says why and what to
   * do, and `isNew` is false if an earlier search reported it.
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

/** Identical copies share their feedback. Otherwise an asset that was voted down would just be replaced by its copy. */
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
