import { existsSync } from "node:fs";
import { PawlError } from "../../../base/errors.ts";
import { quote, suggest } from "../../../plan/words.ts";
import type { Caller } from "../../../project/files.ts";
import type { Places } from "../../bundles.ts";
import { saveFile } from "../../disk.ts";
import { withLedger } from "../../ledger.ts";
import type { AssetType } from "../../refs.ts";
import { type Added, lockedBundles, noteLock, placed } from "../../share/added.ts";
import { type Change, changesBetween } from "../../share/changes.ts";
import { assetsIn, obtain } from "../../share/install.ts";
import { leftOutOf } from "../../share/left-out.ts";
import { isBundleName, type Locked, lockPath, lockText, readLock, type Scope } from "../../share/lock.ts";
import { nameOf, parseSource, portable } from "../../share/source.ts";
import { placesOf } from "../places.ts";

export interface BundleView extends Added {
  /** False until `pawl install` has fetched it, or when its folder is gone. */
  installed: boolean;
  assets: number;
  lockFile: string;
}

export interface AddedView extends BundleView {
  /** How many assets it has of each type, the most first. */
  types: Partial<Record<AssetType, number>>;
  /** Its files and folders that are no asset. */
  leftOut: string[];
}

export interface Update extends BundleView {
  previous: Pick<Locked, "pin" | "version">;
  /** Null when the previous version can no longer be had to compare with. */
  changes: Change[] | null;
}

function viewOf(places: Places, bundle: Added, assets = assetsIn(places, bundle).length): BundleView {
  return { ...bundle, installed: existsSync(bundle.root), assets, lockFile: lockPath(places, bundle.scope) };
}

function addedViewOf(places: Places, bundle: Added): AddedView {
  const assets = assetsIn(places, bundle);
  const counts = new Map<AssetType, number>();
  for (const { type } of assets) counts.set(type, (counts.get(type) ?? 0) + 1);
  const types = Object.fromEntries([...counts].sort((a, b) => b[1] - a[1]));
  return { ...viewOf(places, bundle, assets.length), types, leftOut: leftOutOf(bundle.root, assets) };
}

/** The one write by which a bundle comes, goes or changes. Commands that run at once each keep their own change. */
function editLock(places: Places, scope: Scope, edit: (bundles: Locked[]) => Locked[]): void {
  withLedger(places, () => saveFile(lockPath(places, scope), lockText(edit(readLock(places, scope)))));
  noteLock(places, scope);
}

function entryOf({ name, source, pin, version }: Locked): Locked {
  return { name, source, pin, version };
}

function withEntry(bundles: Locked[], bundle: Locked): Locked[] {
  const index = bundles.findIndex(({ name }) => name === bundle.name);
  return index < 0 ? [...bundles, entryOf(bundle)] : bundles.with(index, entryOf(bundle));
}

function named(places: Places, name: string): Added {
  const all = lockedBundles(places);
  const bundle = all.find((each) => each.name === name);
  if (bundle) return bundle;
  const hint = suggest(
    name,
    all.map((each) => each.name),
  );
  throw new PawlError("NOT_FOUND", `There is no added bundle ${quote(name)}`, { hint });
}

function sourceText(caller: Caller, typed: string, scope: Scope): string {
  return portable(parseSource(typed, caller.cwd), typed, scope === "project" ? placesOf(caller).project : undefined);
}

async function ensureInstalled(places: Places, caller: Caller, bundle: Added): Promise<Added> {
  return !bundle.pin || existsSync(bundle.root) ? bundle : obtain(places, caller.env, bundle.scope, bundle);
}

/** Adding what is already there keeps its pin. */
export async function add(
  caller: Caller,
  typed: string,
  options: { name?: string; user?: boolean },
): Promise<AddedView> {
  const places = placesOf(caller);
  const scope = options.user ? "user" : "project";
  const name = options.name ?? nameOf(parseSource(typed, caller.cwd));
  const source = sourceText(caller, typed, scope);
  if (!isBundleName(name)) {
    throw new PawlError("USAGE", `${quote(name)} cannot name a bundle`, {
      hint: "Give --name, in letters, digits, dots, - and _. The names project, user and pawl are taken.",
    });
  }
  const earlier = (bundles: Locked[]): Locked | undefined => {
    const same = bundles.find((each) => each.name === name);
    if (!same || same.source === source) return same;
    throw new PawlError("BUNDLE_EXISTS", `The bundle ${quote(name)} already comes from ${same.source}`, {
      hint: `Give this one another --name, or move that one with: pawl update ${name} --to <source>`,
    });
  };
  const known = earlier(readLock(places, scope));
  if (known) return addedViewOf(places, await ensureInstalled(places, caller, placed(places, scope, known)));
  const bundle = await obtain(places, caller.env, scope, { name, source });
  editLock(places, scope, (bundles) => (earlier(bundles) ? bundles : withEntry(bundles, bundle)));
  return addedViewOf(places, bundle);
}

export function list(caller: Caller): BundleView[] {
  const places = placesOf(caller);
  return lockedBundles(places).map((bundle) => viewOf(places, bundle));
}

/** Fetches what the lock files pin and this machine lacks. One that fails does not keep the others away. */
export async function install(caller: Caller): Promise<BundleView[]> {
  const places = placesOf(caller);
  const failures: unknown[] = [];
  for (const bundle of lockedBundles(places)) {
    await ensureInstalled(places, caller, bundle).catch((error) => failures.push(about(bundle, error)));
  }
  if (failures.length > 0) throw failures[0];
  return list(caller);
}

function about({ name }: Locked, error: unknown): unknown {
  if (!(error instanceof PawlError)) return error;
  return new PawlError(error.code, `Bundle ${name}: ${error.message}`, { hint: error.hint, cause: error });
}

export interface UpdateOptions {
  /** Another source, such as the next tag. */
  to?: string;
  dryRun?: boolean;
  diff?: boolean;
}

/** No lock file changes unless every one of the bundles could be fetched. */
export async function update(
  caller: Caller,
  names: string[],
  { to, dryRun, diff = false }: UpdateOptions,
): Promise<Update[]> {
  const places = placesOf(caller);
  if (to !== undefined && names.length !== 1) {
    throw new PawlError("USAGE", "--to is for one bundle", { hint: "Name it: pawl update <name> --to <source>" });
  }
  const chosen =
    names.length > 0 ? names.map((name) => named(places, name)) : lockedBundles(places).filter(({ pin }) => pin);
  const updates: Update[] = [];
  const moved: Added[] = [];
  for (const old of chosen) {
    const { name, scope, pin, version } = old;
    const source = to === undefined ? old.source : sourceText(caller, to, scope);
    const next = await obtain(places, caller.env, scope, { name, source }).catch((error) =>
      Promise.reject(about(old, error)),
    );
    const before = await ensureInstalled(places, caller, old).catch(() => undefined);
    const changes = next.root === old.root ? [] : before ? changesBetween(old.root, next.root, diff) : null;
    updates.push({ ...viewOf(places, next), previous: { pin, version }, changes });
    if (next.pin !== pin || source !== old.source) moved.push(next);
  }
  for (const scope of dryRun ? [] : new Set(moved.map((bundle) => bundle.scope))) {
    editLock(places, scope, (bundles) => moved.filter((bundle) => bundle.scope === scope).reduce(withEntry, bundles));
  }
  return updates;
}

/** Its files stay: a folder is the user's own, and other projects and unfinished runs may read what was fetched. */
export function remove(caller: Caller, name: string): BundleView {
  const places = placesOf(caller);
  const bundle = named(places, name);
  editLock(places, bundle.scope, (bundles) => bundles.filter((each) => each.name !== name));
  return viewOf(places, bundle);
}
