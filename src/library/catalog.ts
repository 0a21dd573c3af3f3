import { basename, dirname } from "node:path";
import leven from "leven";
import { PawlError } from "../base/errors.ts";
import { statOf } from "../base/files.ts";
import { quote, suggest } from "../plan/words.ts";
import { bundlesIn } from "./bundle-order.ts";
import type { Bundle, Roots } from "./bundles.ts";
import { entriesOf, isWithin, realPathOf, resolved } from "./disk.ts";
import { asKnowledge } from "./github-workflows.ts";
import { isNeverEntered, isSkillFile, withoutTypeSuffix } from "./layouts.ts";
import { type AssetType, parseRef, typeOf } from "./refs.ts";
import { scan } from "./scan.ts";
import { missingBundles } from "./share/added.ts";

export interface Asset {
  /** The full ref, `bundle//folder/name`. This is the form to store. */
  ref: string;
  /** The ref without its bundle: `folder/name`. */
  id: string;
  bundle: Bundle;
  type: AssetType;
  /** The real path of its file, which for a skill is SKILL.md. */
  path: string;
}

const MAX_SUGGESTED = 3;
const MAX_COMPARED_LENGTH = 100;

/**
 * Resolves refs to assets. It reads folders and not the search index, and scans a bundle only when a lookup reaches it.
 */
export class Catalog {
  readonly bundles: Bundle[];
  readonly roots: Roots;
  readonly #assets = new Map<Bundle, Map<string, Asset>>();

  constructor(roots: Roots, bundles: Bundle[] = bundlesIn(roots)) {
    this.roots = roots;
    this.bundles = bundles;
  }

  assetsOf(bundle: Bundle): Asset[] {
    return [...this.#byId(bundle).values()];
  }

  bundle(name: string): Bundle {
    const bundle = this.bundles.find((each) => each.name === name);
    if (bundle) return bundle;
    const names = this.bundles.map((each) => each.name);
    throw new PawlError("NOT_FOUND", `There is no bundle ${quote(name)}`, {
      hint: `${suggest(name, names)} Add one with: pawl add <source>`,
    });
  }

  /** Returns the bundle whose folder most closely holds a real path. */
  bundleOf(path: string): Bundle | undefined {
    const rooted = this.bundles.map((bundle) => ({ bundle, root: resolved(bundle.root) }));
    return rooted.filter(({ root }) => isWithin(path, root)).sort((a, b) => b.root.length - a.root.length)[0]?.bundle;
  }

  /**
   * Finds the asset that a ref names, ignoring any heading. A ref without a bundle is looked up in `first` before the
   * others. The lookup throws if it reaches a bundle that is not installed, since that bundle may hold the asset.
   */
  lookUp(ref: string, first?: Bundle): Asset | undefined {
    const { bundle: name, id } = parseRef(ref);
    const bundles = name === undefined ? [...(first ? [first] : []), ...this.bundles] : [this.bundle(name)];
    const asTyped = id.replace(/(\/skill)?\.(md|mdc|ya?ml|env)$|\/$/i, "");
    const ids = [
      id,
      asTyped,
      withoutTypeSuffix(asTyped),
      ...(id.startsWith("workflows/") ? [asKnowledge(asTyped)] : []),
    ];
    for (const bundle of bundles) {
      const asset = ids.map((each) => this.#byId(bundle).get(each)).find(Boolean);
      if (asset) return asset;
      if (name === undefined && !statOf(bundle.root) && missingBundles(this.roots).includes(bundle.name)) {
        const message = `${quote(ref)} may be in the bundle ${bundle.name}, which is not installed`;
        throw new PawlError("NOT_FOUND", message, { hint: this.fetchHint() });
      }
    }
    return undefined;
  }

  /** Works like `lookUp`, but throws a `NOT_FOUND` error that suggests the nearest refs. */
  find(ref: string, first?: Bundle): Asset {
    const asset = this.lookUp(ref, first);
    if (asset) return asset;
    const near = this.#nearest(parseRef(ref).id);
    const guess = near.length > 0 ? `Did you mean ${near.join(" or ")}? ` : "";
    throw new PawlError("NOT_FOUND", `There is no asset ${quote(ref)}`, {
      hint: guess + (this.fetchHint() ?? "Look for it with: pawl search <words>"),
    });
  }

  /** Returns the hint for a failed lookup, if some bundle is not installed or its folder is gone. */
  fetchHint(): string | undefined {
    const names = missingBundles(this.roots);
    if (names.length > 0) return `Fetch ${names.join(", ")} with: pawl install`;
    const gone = this.bundles.find(({ origin, root }) => origin === "added" && !statOf(root));
    return (
      gone && `The folder of ${gone.name} is gone. Name its new place with: pawl update ${gone.name} --to <folder>`
    );
  }

  #nearest(id: string): string[] {
    const wanted = basename(id).slice(0, MAX_COMPARED_LENGTH).toLowerCase();
    const distanceTo = (asset: Asset): number => {
      const name = basename(asset.id).toLowerCase();
      const isPart = wanted.length > 2 && name.length > 2 && (name.includes(wanted) || wanted.includes(name));
      const share = leven(wanted, name) / Math.max(wanted.length, name.length);
      return (isPart ? share / 2 : share) + (dirname(asset.id) === dirname(id) ? 0 : 0.01);
    };
    return this.bundles
      .flatMap((bundle) => this.assetsOf(bundle))
      .map((asset) => ({ asset, distance: distanceTo(asset) }))
      .filter(({ distance }) => distance <= 0.51)
      .sort((a, b) => a.distance - b.distance)
      .slice(0, MAX_SUGGESTED)
      .map(({ asset }) => (asset.bundle.origin === "project" ? asset.id : asset.ref));
  }

  #byId(bundle: Bundle): Map<string, Asset> {
    let assets = this.#assets.get(bundle);
    if (!assets) {
      assets = new Map();
      for (const { id, path } of scan(bundle, this.bundles, this.roots))
        assets.set(id, { ref: `${bundle.name}//${id}`, id, bundle, type: typeOf(id), path });
      this.#assets.set(bundle, assets);
    }
    return assets;
  }
}

/**
 * Lists the other files in a skill's folder, relative to it. Hidden files and links that lead outside it are left out.
 */
export function filesOf({ type, path }: Asset): { files: string[]; leftOut: string[] } {
  const [files, leftOut]: [string[], string[]] = [[], []];
  const top = dirname(path);
  const isInnerFile = (link: string): boolean => isWithin(realPathOf(link) ?? "", top) && !!statOf(link)?.isFile();
  const enter = (subpath: string): void => {
    for (const entry of entriesOf(`${top}/${subpath}`)) {
      const file = subpath + entry.name;
      if (isNeverEntered(entry.name, "plain") || entry.name === ".DS_Store" || file === basename(path)) continue;
      const isHidden = entry.name.startsWith(".");
      if (!entry.isDirectory()) {
        (!isHidden && (entry.isFile() || isInnerFile(`${top}/${file}`)) ? files : leftOut).push(file);
      } else if (isHidden || file === "env" || file === "secrets") leftOut.push(`${file}/`);
      else enter(`${file}/`);
    }
  };
  if (type === "skill" && isSkillFile(basename(path))) enter("");
  return { files, leftOut };
}
