import { dirname, join } from "node:path";
import { PawlError } from "../../base/errors.ts";
import { quote } from "../../plan/words.ts";
import type { Caller } from "../../project/files.ts";
import { type Asset, Catalog, filesOf } from "../catalog.ts";
import { orUndefined } from "../disk.ts";
import { loadAsset } from "../load.ts";
import type { AssetType } from "../refs.ts";
import { rootsOf } from "./roots.ts";

export interface Listing {
  /** The number of assets of each type. */
  counts: Partial<Record<AssetType, number>>;
  /** The number of assets of the requested type, including those past the limit. */
  total: number;
  assets: { ref: string; type: AssetType; name: string; description: string }[];
}

/** Returns the first assets of the library, or of one type, by their ids. */
export function browse(caller: Caller, type: string | undefined, limit: number): Listing {
  const catalog = new Catalog(rootsOf(caller));
  const all = catalog.bundles.flatMap((bundle) => catalog.assetsOf(bundle));
  const counts: Listing["counts"] = {};
  for (const asset of all) counts[asset.type] = (counts[asset.type] ?? 0) + 1;
  const wanted = all
    .filter((asset) => type === undefined || asset.type === type)
    .sort((a, b) => a.id.localeCompare(b.id));
  return { counts, total: wanted.length, assets: wanted.slice(0, limit).map(describe) };
}

/** An unreadable asset is still listed. Its error appears when it is opened. */
function describe(asset: Asset): Listing["assets"][number] {
  const { name = asset.id, description = "" } = orUndefined(() => loadAsset(asset)) ?? {};
  return { ref: asset.ref, type: asset.type, name, description };
}

/** Returns the text of one of the other files that `show` lists for a skill. */
export function showFile(caller: Caller, ref: string, file: string): string {
  const asset = new Catalog(rootsOf(caller)).find(ref);
  if (!filesOf(asset).files.includes(file)) throw new PawlError("NOT_FOUND", `${asset.ref} has no file ${quote(file)}`);
  return loadAsset({ ...asset, ref: `${asset.ref}/${file}`, path: join(dirname(asset.path), file), type: "script" })
    .text;
}
