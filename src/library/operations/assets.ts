import { PawlError } from "../../base/errors.ts";
import { MAX_TEXT_BYTES } from "../../plan/limits.ts";
import { fillPluginFolders } from "../../plan/plugin-folders.ts";
import { count, quote, suggest } from "../../plan/words.ts";
import type { Caller } from "../../project/files.ts";
import { type Asset, Catalog } from "../catalog.ts";
import { tokensIn } from "../content.ts";
import { orUndefined } from "../disk.ts";
import { type LoadedAsset, loadAsset } from "../load.ts";
import { type AssetType, isFolder, parseRef, TYPE_OF_FOLDER } from "../refs.ts";
import { type Hit, type Listeners, search as searchIn } from "../search/index.ts";
import { missingBundles } from "../share/added.ts";
import { rootsOf } from "./roots.ts";

export type { Hit, LoadedAsset };

export interface SearchOptions extends Listeners {
  /** A type, or the name of its folder. */
  type?: string | undefined;
  limit?: number | undefined;
}

export interface CurateOptions extends Listeners {
  tokens?: number | undefined;
  /** This is called if something matches but the token budget is too small even to list it. */
  onNoRoom?: (() => void) | undefined;
}

/** `text` is there when the budget had room for all of the asset. */
export type CuratedHit = Hit & { text?: string };

const DEFAULT_LIMIT = 10;
const DEFAULT_TOKENS = 4000;
const MAX_PICKS = 6;
/** A hit that scores less than this share of the best is not worth an agent's attention. */
const MIN_SHARE = 0.3;
const SHORT_DESCRIPTION = 80;

function readType(name: string): AssetType {
  const types = Object.values(TYPE_OF_FOLDER);
  const type = isFolder(name) ? TYPE_OF_FOLDER[name] : types.find((each) => each === name);
  if (type) return type;
  throw new PawlError("USAGE", `${quote(name)} is not a type of asset`, { hint: suggest(name, types) });
}

export async function search(caller: Caller, query: string, options: SearchOptions = {}): Promise<Hit[]> {
  const { type, limit = DEFAULT_LIMIT } = options;
  const hint = "Give a few keywords, or describe the task.";
  if (query.trim() === "") throw new PawlError("USAGE", "The query is empty", { hint });
  if (Buffer.byteLength(query) > MAX_TEXT_BYTES) {
    throw new PawlError("USAGE", `The query is past the limit of ${count(MAX_TEXT_BYTES)} bytes`, { hint });
  }
  return searchIn(rootsOf(caller), query, {
    ...options,
    type: type === undefined ? undefined : readType(type),
    limit,
  });
}

export function missing(caller: Caller): string[] {
  return missingBundles(rootsOf(caller));
}

/** An agent acts on the text that it is shown, so a plugin's folders are filled in here as they are in a prompt. */
function load(asset: Asset, heading?: string): LoadedAsset {
  const shown = loadAsset(asset, heading);
  return asset.type === "script" ? shown : { ...shown, text: fillPluginFolders(shown.text, asset.path).text };
}

export function show(caller: Caller, ref: string): LoadedAsset {
  return load(new Catalog(rootsOf(caller)).find(ref), parseRef(ref).heading);
}

/**
 * Returns the best few assets for a task, within a token budget for the JSON. The list comes first, and full texts are
 * added while they fit.
 */
export async function curate(caller: Caller, task: string, options: CurateOptions = {}): Promise<CuratedHit[]> {
  const { tokens = DEFAULT_TOKENS, onNoRoom, ...listeners } = options;
  const fits = (picks: CuratedHit[]): boolean => tokensIn(Buffer.byteLength(`${JSON.stringify(picks)}\n`)) <= tokens;
  const hits = await search(caller, task, { ...listeners, limit: MAX_PICKS });
  const picks: CuratedHit[] = [];
  for (const hit of hits.filter(({ score }) => score >= MIN_SHARE * (hits[0] as Hit).score)) {
    const brief = { ...hit, description: `${[...hit.description].slice(0, SHORT_DESCRIPTION).join("")}…` };
    const pick = [hit, brief, { ...hit, description: "" }].find((form) => fits([...picks, form]));
    if (!pick) break;
    picks.push(pick);
  }
  if (picks.length === 0 && hits.length > 0) onNoRoom?.();
  const catalog = new Catalog(rootsOf(caller));
  for (const [index, pick] of picks.entries()) {
    const text = pick.tokens <= tokens && orUndefined(() => load(catalog.find(pick.ref)).text);
    if (text && fits(picks.with(index, { ...pick, text }))) picks[index] = { ...pick, text };
  }
  return picks;
}
