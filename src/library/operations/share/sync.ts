import { basename, join } from "node:path";
import { PawlError } from "../../../base/errors.ts";
import { quote, suggest } from "../../../plan/words.ts";
import type { Caller } from "../../../project/files.ts";
import { type Asset, Catalog } from "../../catalog.ts";
import { parseRef } from "../../refs.ts";
import {
  copiesIn,
  projectOf,
  refreshCopy,
  removeCopy,
  SKILL_FOLDERS,
  type SyncResult,
  sourceOf,
  writeCopy,
} from "../../share/sync.ts";
import { rootsOf } from "../roots.ts";

export interface SyncOptions {
  agents?: string[];
  /** If this is set, the copies go into the agents' folders under the home folder. */
  user?: boolean;
  remove?: boolean;
}

/** These two cover every agent: Claude Code reads its own folder, and the others read Codex's. */
const USUAL_AGENTS = ["claude", "codex"];

function skillFoldersOf(caller: Caller, agents: string[], user: boolean): string[] {
  const { home, project } = rootsOf(caller);
  return agents.map((agent) => {
    const folders = SKILL_FOLDERS.get(agent);
    if (folders) return user ? join(home, folders.user) : join(project, folders.project);
    throw new PawlError("USAGE", `${quote(agent)} is not an agent that Pawl knows`, {
      hint: suggest(agent, SKILL_FOLDERS.keys()),
    });
  });
}

/** A ref names one skill, and a bundle's name means all of its skills. A copy is resolved to its original. */
function skillsNamed(catalog: Catalog, word: string): Asset[] {
  const assets = word.includes("/") ? [catalog.find(word)] : catalog.assetsOf(catalog.bundle(word));
  const skills = assets.flatMap((asset) => (asset.type === "skill" && sourceOf(asset, catalog)) || []);
  if (skills.length > 0) return skills;
  throw new PawlError("NOT_FOUND", `${quote(word)} names no skill`, {
    hint: "Find one with: pawl search <words> --type skill",
  });
}

function unsync(skillFolders: string[], words: string[]): SyncResult[] {
  const copies = skillFolders.flatMap(copiesIn);
  const chosen = words.flatMap((word) => {
    const named = copies.filter(({ stamp: { ref } }) => [ref, parseRef(ref).id, parseRef(ref).bundle].includes(word));
    if (named.length > 0) return named;
    throw new PawlError("NOT_FOUND", `There is no copy of ${quote(word)}`, { hint: "See the copies with: pawl sync" });
  });
  if (chosen.length === 0) throw new PawlError("USAGE", "Name the skills whose copies are to be removed");
  return [...new Set(chosen)].map(({ path, stamp }) => removeCopy(path, stamp));
}

/** Copies skills into agents' folders. With no skill named, it updates the existing copies. */
export function sync(caller: Caller, words: string[], { agents, user = false, remove }: SyncOptions): SyncResult[] {
  const isNew = words.length > 0 && !remove;
  const skillFolders = skillFoldersOf(caller, agents ?? (isNew ? USUAL_AGENTS : [...SKILL_FOLDERS.keys()]), user);
  if (remove) return unsync(skillFolders, words);
  const catalog = new Catalog(rootsOf(caller));
  if (isNew) {
    const skills = words.flatMap((word) => skillsNamed(catalog, word));
    return skills.flatMap((skill) => {
      const project = projectOf(catalog.roots, skill.ref, user);
      return skillFolders.map((skillFolder) => writeCopy(skill, join(skillFolder, basename(skill.id)), project));
    });
  }
  return skillFolders.flatMap(copiesIn).map(({ path, stamp }) => refreshCopy(path, stamp, catalog, user));
}
