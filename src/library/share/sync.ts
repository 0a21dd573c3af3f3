// Each copy of a skill has a stamp file that says where it came from and what was written. The stamps are the only
// record, so committed copies are recognized in every clone.

import {
  copyFileSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { statOf } from "../../base/files.ts";
import { fingerprint } from "../../base/json.ts";
import type { Roots } from "../bundles.ts";
import { type Asset, type Catalog, filesOf } from "../catalog.ts";
import { entriesOf, orUndefined, realPathOf, resolved } from "../disk.ts";
import { parseRef } from "../refs.ts";
import { readLock } from "./lock.ts";
import { hashesIn, holdsSecrets } from "./tree.ts";

/** Where each agent looks for skills: in a project, and under the home folder. */
export const SKILL_FOLDERS = new Map<string, { project: string; user: string }>([
  ["claude", { project: ".claude/skills", user: ".claude/skills" }],
  ["codex", { project: ".agents/skills", user: ".agents/skills" }],
  ["opencode", { project: ".opencode/skills", user: ".config/opencode/skills" }],
  ["gemini", { project: ".gemini/skills", user: ".gemini/skills" }],
  ["copilot", { project: ".github/skills", user: ".copilot/skills" }],
  ["cursor", { project: ".cursor/skills", user: ".cursor/skills" }],
]);

const STAMP = ".pawl-sync.json";
const FOREIGN = "it was copied from another project";

interface Stamp {
  ref: string;
  /**
   * The path of the original SKILL.md from its bundle's root. The ref is not enough, because a copy in the same bundle
   * can take it over.
   */
  file: string;
  digest: string;
  /** The result of `projectOf`. */
  project?: string;
}

export interface SyncResult {
  ref: string;
  path: string;
  action: "written" | "unchanged" | "removed" | "skipped";
  /** The reason that the copy was skipped. */
  why?: string;
  /** The skill's files and folders that the copy lacks. This is set if the copy was written or compared. */
  leftOut?: string[];
}

function stampOf(folder: string): Stamp | undefined {
  const stamp = orUndefined(() => JSON.parse(readFileSync(join(folder, STAMP), "utf8")));
  return ["ref", "file", "digest"].every((key) => typeof stamp?.[key] === "string") ? stamp : undefined;
}

function digestOf(folder: string): string {
  return fingerprint([...hashesIn(folder)].filter(([file]) => file !== STAMP && basename(file) !== ".DS_Store"));
}

/** Returns the folders in `skillFolder` that were written by `sync`. */
export function copiesIn(skillFolder: string): { path: string; stamp: Stamp }[] {
  return entriesOf(skillFolder).flatMap((entry) => {
    const path = join(skillFolder, entry.name);
    const stamp = entry.isDirectory() && stampOf(path);
    return stamp ? [{ path, stamp }] : [];
  });
}

/**
 * Every project sees the copies under the home folder, but a ref may mean a different skill in each. For such a copy,
 * this identifies the project. It returns a hash, because a home folder can be committed too.
 */
export function projectOf(roots: Roots, ref: string, isInHome: boolean): string | undefined {
  if (!isInHome || roots.project === roots.home) return undefined;
  const { bundle } = parseRef(ref);
  const isOwn = bundle === "project" || readLock(roots, "project").some(({ name }) => name === bundle);
  return isOwn ? fingerprint(resolved(roots.project)).slice(0, 16) : undefined;
}

/** Returns the skill that a copy was made from, if it is still there. */
function originalOf({ ref, file }: Stamp, catalog: Catalog): Asset | undefined {
  const found = orUndefined(() => catalog.lookUp(ref));
  if (found?.type !== "skill") return undefined;
  if (found.bundle.origin === "added" || !stampOf(dirname(found.path))) return found;
  const path = realPathOf(resolve(found.bundle.root, file));
  return path && /\/skill\.md$/i.test(path) && !stampOf(dirname(path)) ? { ...found, path } : undefined;
}

/** Returns the asset itself, or its original if it is a copy that `sync` made. */
export function sourceOf(asset: Asset, catalog: Catalog): Asset | undefined {
  const stamp = asset.type === "skill" && asset.bundle.origin !== "added" && stampOf(dirname(asset.path));
  if (!stamp) return asset;
  const project = projectOf(catalog.roots, stamp.ref, asset.bundle.origin === "user");
  return stamp.project === project ? originalOf(stamp, catalog) : undefined;
}

/** Returns the reason that Pawl must not replace what is at `path`, if there is one. */
function whyNotReplaceable(path: string, ref: string, project: string | undefined): string | undefined {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return undefined;
  const stamp = stats.isDirectory() && stampOf(path);
  if (!stamp) return "Pawl did not write it";
  if (stamp.ref !== ref) return `it is a copy of ${stamp.ref}`;
  if (stamp.project !== project) return FOREIGN;
  return stamp.digest === digestOf(path) ? undefined : "it was edited after Pawl wrote it";
}

/**
 * Copies a skill, and returns the files that it left out. A link is copied as its target, so the target is checked for
 * secrets.
 */
function copySkill(skill: Asset, to: string): string[] {
  const from = dirname(skill.path);
  const { files, leftOut } = filesOf(skill);
  mkdirSync(to);
  copyFileSync(skill.path, join(to, "SKILL.md"));
  for (const file of files) {
    if (holdsSecrets(relative(from, resolved(join(from, file))))) leftOut.push(file);
    else {
      mkdirSync(dirname(join(to, file)), { recursive: true });
      copyFileSync(join(from, file), join(to, file));
    }
  }
  return leftOut;
}

export function writeCopy(skill: Asset, path: string, project: string | undefined): SyncResult {
  const { ref, bundle } = skill;
  if (realPathOf(path) === dirname(skill.path)) return { ref, path, action: "unchanged" };
  const why = whyNotReplaceable(path, ref, project);
  if (why) return { ref, path, action: "skipped", why };
  mkdirSync(dirname(path), { recursive: true });
  const scratch = mkdtempSync(join(dirname(path), ".pawl-"));
  try {
    const staged = join(scratch, "new");
    const leftOut = copySkill(skill, staged);
    const file = relative(realPathOf(bundle.root) ?? "", skill.path);
    const stamp: Stamp = { ref, file, digest: digestOf(staged), project };
    if (stampOf(path)?.digest === stamp.digest) return { ref, path, action: "unchanged", leftOut };
    writeFileSync(join(staged, STAMP), `${JSON.stringify(stamp, null, 2)}\n`);
    if (statOf(path)) renameSync(path, join(scratch, "old"));
    renameSync(staged, path);
    return { ref, path, action: "written", leftOut };
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

export function refreshCopy(path: string, stamp: Stamp, catalog: Catalog, isInHome: boolean): SyncResult {
  const { ref, project } = stamp;
  if (project !== projectOf(catalog.roots, ref, isInHome)) return { ref, path, action: "skipped", why: FOREIGN };
  const skill = originalOf(stamp, catalog);
  const why = "its original is gone, or its bundle is not installed";
  return skill ? writeCopy(skill, path, project) : { ref, path, action: "skipped", why };
}

export function removeCopy(path: string, { ref, project }: Stamp): SyncResult {
  const why = whyNotReplaceable(path, ref, project);
  if (why) return { ref, path, action: "skipped", why };
  rmSync(path, { recursive: true });
  return { ref, path, action: "removed" };
}
