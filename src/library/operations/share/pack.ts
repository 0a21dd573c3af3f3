import { basename, relative, resolve } from "node:path";
import { PawlError } from "../../../base/errors.ts";
import { statOf } from "../../../base/files.ts";
import { readConfig } from "../../../plan/config.ts";
import { freeze } from "../../../plan/freeze.ts";
import { Report } from "../../../plan/report.ts";
import { quote } from "../../../plan/words.ts";
import type { Caller } from "../../../project/files.ts";
import type { Bundle, Roots } from "../../bundles.ts";
import { type Asset, Catalog } from "../../catalog.ts";
import { orUndefined, resolved, saveFile } from "../../disk.ts";
import { isPrivate } from "../../refs.ts";
import { lockedBundles } from "../../share/added.ts";
import { archiveOf, filesToPack, wasPacked } from "../../share/pack.ts";
import { nameOf } from "../../share/source.ts";
import { machineOf } from "../../workflows/machine.ts";
import { DiskResolver } from "../../workflows/resolver.ts";
import { rootsOf } from "../roots.ts";
import { knownSecrets, secretIn } from "../secrets.ts";

export interface PackResult {
  path: string;
  bytes: number;
  files: string[];
  /** Env files, secrets and other files that the assets may need, which a user of the bundle must supply. */
  leftOut: string[];
}

/** Returns the project's and the user's assets, whose secrets any run in that folder can be given. */
function ownAssets(caller: Caller, cwd: string): Asset[] {
  const catalog = new Catalog(rootsOf({ ...caller, cwd }));
  return catalog.bundles.filter(({ origin }) => origin !== "added").flatMap((bundle) => catalog.assetsOf(bundle));
}

async function refuseSecrets(caller: Caller, paths: Iterable<string>, assets: Asset[]): Promise<void> {
  const secrets = knownSecrets(caller, assets);
  for (const path of paths) {
    const label = await secretIn(path, secrets);
    if (label === undefined) continue;
    throw new PawlError("SECRET_FOUND", `${path} holds the value of ${label}`, {
      hint: "Take it out: a workflow can name a secret, as docs/security.md shows. If it is not a secret, rename its variable.",
    });
  }
}

function refuseToReplace(roots: Roots, target: string): void {
  if (!statOf(target)) return;
  const pinned = lockedBundles(roots).find(
    ({ source }) => resolved(resolve(roots.project, source)) === resolved(target),
  );
  if (!pinned && wasPacked(target)) return;
  const why = pinned ? `the bundle ${pinned.name} is pinned to it` : "Pawl did not pack it";
  throw new PawlError("FILE_EXISTS", `${target} already exists, and ${why}`, {
    hint: "Give another --output, or remove the file first.",
  });
}

/**
 * Returns the real paths of all the files that the workflows and tasks use. For one with errors, the list may be
 * incomplete.
 */
async function usedBy(caller: Caller, assets: Asset[]): Promise<string[]> {
  const resolver = new DiskResolver(caller);
  const machine = { ...machineOf(caller, readConfig([], new Report())), forShowing: true };
  for (const { type, path } of assets) {
    if (type !== "workflow" && type !== "task") continue;
    const root = { kind: type, path, label: path };
    const text = orUndefined(() => resolver.read(root));
    if (text !== undefined) await freeze(root, text, resolver, machine, new Report());
  }
  return resolver.sources;
}

/** `what` is a folder or a bundle's name. */
export async function pack(caller: Caller, what: string | undefined, output: string | undefined): Promise<PackResult> {
  const roots = rootsOf(caller);
  const catalog = new Catalog(roots);
  const path = resolve(caller.cwd, what ?? roots.project);
  const isFolder = path !== roots.project && statOf(path)?.isDirectory();
  const bundle: Bundle = isFolder
    ? { name: nameOf({ kind: "folder", path }), root: path, origin: "added" }
    : catalog.bundle(path === roots.project ? "project" : (what as string));
  const assets = catalog.assetsOf(bundle);
  const { files, leftOut } = filesToPack(assets, bundle.root);
  if (assets.every(({ type }) => isPrivate(type))) {
    throw new PawlError("BUNDLE_EMPTY", `${quote(bundle.root)} holds no asset to pack`, {
      hint: "Start one with: pawl new <name>",
    });
  }
  const name = bundle.origin === "project" ? basename(bundle.root) : bundle.name;
  const target = resolve(caller.cwd, output ?? `${name}.tgz`);
  if (!/\.(tgz|tar\.gz)$/.test(target)) {
    throw new PawlError("USAGE", `${quote(target)} does not end in .tgz`, { hint: `Write: --output ${name}.tgz` });
  }
  for (const [file, from] of files) if (from === target) files.delete(file);
  const archive = archiveOf(files);
  const around = [caller.cwd, ...(isFolder ? [path] : [])].flatMap((folder) => ownAssets(caller, folder));
  await refuseSecrets(caller, files.values(), [...assets, ...around]);
  refuseToReplace(roots, target);
  const [top, packed] = [resolved(bundle.root), new Set([...files.values()].map(resolved))];
  // A file that belongs to another bundle is not missing from this one.
  const isOurs = (file: string): boolean => [undefined, catalog.bundleOf(top)].includes(catalog.bundleOf(file));
  const lacking = (await usedBy(caller, assets)).filter((file) => !packed.has(file) && isOurs(file));
  leftOut.push(...lacking.map((file) => relative(top, file)).sort());
  saveFile(target, archive);
  return { path: target, bytes: archive.length, files: [...files.keys()], leftOut };
}
