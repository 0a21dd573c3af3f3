import { existsSync } from "node:fs";
import { PawlError } from "../../../base/errors.ts";
import { quote, suggest } from "../../../plan/words.ts";
import type { Caller } from "../../../project/files.ts";
import type { Roots } from "../../bundles.ts";
import { saveFile } from "../../disk.ts";
import { withFeedbackDb } from "../../feedback-db.ts";
import type { AssetType } from "../../refs.ts";
import { type AddedBundle, lockedBundles, noteLock, withRoot } from "../../share/added.ts";
import { type Change, changesBetween } from "../../share/changes.ts";
import { assetsIn, installBundle } from "../../share/install.ts";
import { leftOutOf } from "../../share/left-out.ts";
import { isBundleName, type LockEntry, lockPath, lockText, readLock, type Scope } from "../../share/lock.ts";
import { nameOf, parseSource, portable } from "../../share/source.ts";
import { rootsOf } from "../roots.ts";

export interface BundleView extends AddedBundle {
  /** This is false until `pawl install` has fetched the bundle, or if its folder is gone. */
  installed: boolean;
  assets: number;
  lockFile: string;
}

export interface AddedView extends BundleView {
  /** The number of assets of each type, largest first. */
  types: Partial<Record<AssetType, number>>;
  /** The bundle's files and folders that are not assets. */
  leftOut: string[];
}

export interface Update extends BundleView {
  previous: Pick<LockEntry, "pin" | "version">;
  /** This is null if the previous version is no longer available to compare with. */
  changes: Change[] | null;
}

function viewOf(roots: Roots, bundle: AddedBundle, assets = assetsIn(roots, bundle).length): BundleView {
  return { ...bundle, installed: existsSync(bundle.root), assets, lockFile: lockPath(roots, bundle.scope) };
}

function addedViewOf(roots: Roots, bundle: AddedBundle): AddedView {
  const assets = assetsIn(roots, bundle);
  const counts = new Map<AssetType, number>();
  for (const { type } of assets) counts.set(type, (counts.get(type) ?? 0) + 1);
  const types = Object.fromEntries([...counts].sort((a, b) => b[1] - a[1]));
  return { ...viewOf(roots, bundle, assets.length), types, leftOut: leftOutOf(bundle.root, assets) };
}

/**
 * Makes every change to a lock file. The feedback database serves as a mutex, so concurrent commands do not lose each
 * other's changes.
 */
function editLock(roots: Roots, scope: Scope, edit: (bundles: LockEntry[]) => LockEntry[]): void {
  withFeedbackDb(roots, () => saveFile(lockPath(roots, scope), lockText(edit(readLock(roots, scope)))));
  noteLock(roots, scope);
}

function entryOf({ name, source, pin, version }: LockEntry): LockEntry {
  return { name, source, pin, version };
}

function withEntry(bundles: LockEntry[], bundle: LockEntry): LockEntry[] {
  const index = bundles.findIndex(({ name }) => name === bundle.name);
  return index < 0 ? [...bundles, entryOf(bundle)] : bundles.with(index, entryOf(bundle));
}

function findAdded(roots: Roots, name: string): AddedBundle {
  const all = lockedBundles(roots);
  const bundle = all.find((each) => each.name === name);
  if (bundle) return bundle;
  const hint = suggest(
    name,
    all.map((each) => each.name),
  );
  throw new PawlError("NOT_FOUND", `There is no added bundle ${quote(name)}`, { hint });
}

function sourceText(caller: Caller, typed: string, scope: Scope): string {
  return portable(parseSource(typed, caller.cwd), typed, scope === "project" ? rootsOf(caller).project : undefined);
}

async function ensureInstalled(roots: Roots, caller: Caller, bundle: AddedBundle): Promise<AddedBundle> {
  return !bundle.pin || existsSync(bundle.root) ? bundle : installBundle(roots, caller.env, bundle.scope, bundle);
}

/** Adding a bundle that is already there keeps its pin. */
export async function add(
  caller: Caller,
  typed: string,
  options: { name?: string; user?: boolean },
): Promise<AddedView> {
  const roots = rootsOf(caller);
  const scope = options.user ? "user" : "project";
  const name = options.name ?? nameOf(parseSource(typed, caller.cwd));
  const source = sourceText(caller, typed, scope);
  if (!isBundleName(name)) {
    throw new PawlError("USAGE", `${quote(name)} cannot name a bundle`, {
      hint: "Give --name, in letters, digits, dots, - and _. The names project, user and pawl are taken.",
    });
  }
  const earlier = (bundles: LockEntry[]): LockEntry | undefined => {
    const same = bundles.find((each) => each.name === name);
    if (!same || same.source === source) return same;
    throw new PawlError("BUNDLE_EXISTS", `The bundle ${quote(name)} already comes from ${same.source}`, {
      hint: `Give this one another --name, or move that one with: pawl update ${name} --to <source>`,
    });
  };
  const known = earlier(readLock(roots, scope));
  if (known) return addedViewOf(roots, await ensureInstalled(roots, caller, withRoot(roots, scope, known)));
  const bundle = await installBundle(roots, caller.env, scope, { name, source });
  editLock(roots, scope, (bundles) => (earlier(bundles) ? bundles : withEntry(bundles, bundle)));
  return addedViewOf(roots, bundle);
}

export function list(caller: Caller): BundleView[] {
  const roots = rootsOf(caller);
  return lockedBundles(roots).map((bundle) => viewOf(roots, bundle));
}

/** Fetches the pinned bundles that this machine lacks. If one fails, the others are still fetched. */
export async function install(caller: Caller): Promise<BundleView[]> {
  const roots = rootsOf(caller);
  const failures: unknown[] = [];
  for (const bundle of lockedBundles(roots)) {
    await ensureInstalled(roots, caller, bundle).catch((error) => failures.push(withBundleName(bundle, error)));
  }
  if (failures.length > 0) throw failures[0];
  return list(caller);
}

function withBundleName({ name }: LockEntry, error: unknown): unknown {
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
  const roots = rootsOf(caller);
  if (to !== undefined && names.length !== 1) {
    throw new PawlError("USAGE", "--to is for one bundle", { hint: "Name it: pawl update <name> --to <source>" });
  }
  const chosen =
    names.length > 0 ? names.map((name) => findAdded(roots, name)) : lockedBundles(roots).filter(({ pin }) => pin);
  const updates: Update[] = [];
  const moved: AddedBundle[] = [];
  for (const old of chosen) {
    const { name, scope, pin, version } = old;
    const source = to === undefined ? old.source : sourceText(caller, to, scope);
    const next = await installBundle(roots, caller.env, scope, { name, source }).catch((error) =>
      Promise.reject(withBundleName(old, error)),
    );
    const before = await ensureInstalled(roots, caller, old).catch(() => undefined);
    const changes = next.root === old.root ? [] : before ? changesBetween(old.root, next.root, diff) : null;
    updates.push({ ...viewOf(roots, next), previous: { pin, version }, changes });
    if (next.pin !== pin || source !== old.source) moved.push(next);
  }
  for (const scope of dryRun ? [] : new Set(moved.map((bundle) => bundle.scope))) {
    editLock(roots, scope, (bundles) => moved.filter((bundle) => bundle.scope === scope).reduce(withEntry, bundles));
  }
  return updates;
}

/**
 * Removes a bundle from its lock file. Its files stay, because a folder is the user's own, and other projects and
 * unfinished runs may read what was fetched.
 */
export function remove(caller: Caller, name: string): BundleView {
  const roots = rootsOf(caller);
  const bundle = findAdded(roots, name);
  editLock(roots, bundle.scope, (bundles) => bundles.filter((each) => each.name !== name));
  return viewOf(roots, bundle);
}
