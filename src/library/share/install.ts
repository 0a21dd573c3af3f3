import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { PawlError } from "../../base/errors.ts";
import { statOf } from "../../base/files.ts";
import { quote } from "../../plan/words.ts";
import type { Roots } from "../bundles.ts";
import { type Asset, Catalog } from "../catalog.ts";
import { entriesOf, isWithin, realPathOf } from "../disk.ts";
import { type AddedBundle, withRoot } from "./added.ts";
import { type FetchContext, type Fetched, fetchGit, fetchNpm, fetchTarball } from "./fetch.ts";
import { COMMIT, type LockEntry, type Scope } from "./lock.ts";
import { type BundleSource, parseSource } from "./source.ts";
import { unpack } from "./unpack.ts";

const ABANDONED_MS = 24 * 3_600_000;

export function assetsIn(roots: Roots, { name, root }: Pick<AddedBundle, "name" | "root">): Asset[] {
  const bundle = { name, root, origin: "added" } as const;
  return new Catalog(roots, [bundle]).assetsOf(bundle);
}

function checkHasAssets(roots: Roots, { name, source }: LockEntry, root: string): void {
  if (assetsIn(roots, { name, root }).length > 0) return;
  throw new PawlError("BUNDLE_EMPTY", `${quote(source)} holds no asset`, {
    hint: "A bundle has a SKILL.md somewhere, or folders such as workflows/, commands/ and knowledge/.",
  });
}

function download(
  source: Exclude<BundleSource, { kind: "folder" }>,
  locked: LockEntry,
  context: FetchContext,
): Promise<Fetched> {
  const { pin = "", version = "" } = locked;
  if (source.kind === "tarball") return fetchTarball(source);
  if (source.kind === "git") return fetchGit(source.url, COMMIT.test(pin) ? pin : (source.revision ?? "HEAD"), context);
  const isExact = /^\d+\.\d+\.\d+([+-][\w.+-]*)?$/.test(version);
  return fetchNpm(source.name, isExact ? version : (source.range ?? "latest"), context);
}

/** Creates a scratch folder, and removes old ones that an interrupted fetch left behind. */
function newScratch({ state }: Roots): string {
  mkdirSync(state, { recursive: true, mode: 0o700 });
  for (const { name } of entriesOf(state).filter((entry) => /^fetch-\w{6}$/.test(entry.name))) {
    const age = Date.now() - (statOf(join(state, name))?.mtimeMs ?? 0);
    if (age > ABANDONED_MS) rmSync(join(state, name), { recursive: true, force: true });
  }
  return mkdtempSync(join(state, "fetch-"));
}

function mismatch({ name, source, pin }: LockEntry, found: string): PawlError {
  return new PawlError("INTEGRITY_MISMATCH", `${quote(source)} is pinned to ${pin}, and is now ${found}`, {
    hint: `Find out why it changed. To take it as it is now: pawl update ${name}`,
  });
}

/**
 * Fetches a bundle: at its pin if it has one, and otherwise at its source's current version. The folder appears
 * atomically, and nothing uses it until a lock file names it.
 */
export async function installBundle(
  roots: Roots,
  env: NodeJS.ProcessEnv,
  scope: Scope,
  locked: LockEntry,
): Promise<AddedBundle> {
  const source = parseSource(locked.source, roots.project);
  if (source.kind === "folder") {
    if (locked.pin) throw mismatch(locked, "a folder");
    if (isWithin(realPathOf(roots.project) ?? "", realPathOf(source.path) ?? "")) {
      throw new PawlError(
        "SOURCE_INVALID",
        `${source.path} holds this project, whose assets are already in the library`,
      );
    }
    checkHasAssets(roots, locked, source.path);
    return withRoot(roots, scope, locked);
  }
  const scratch = newScratch(roots);
  try {
    const { archive, pin, version } = await download(source, locked, { cwd: roots.project, env, scratch });
    if (locked.pin && pin !== locked.pin) throw mismatch(locked, pin);
    const added = withRoot(roots, scope, { ...locked, pin, version });
    const staged = join(scratch, "bundle");
    unpack(archive, staged);
    checkHasAssets(roots, locked, staged);
    mkdirSync(dirname(added.root), { recursive: true });
    try {
      renameSync(staged, added.root);
    } catch (error) {
      if (!existsSync(added.root)) throw error;
    }
    return added;
  } finally {
    rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
  }
}
