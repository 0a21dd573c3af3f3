import type { Dirent } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { readUtf8, statOf } from "../base/files.ts";
import type { Bundle, Roots } from "./bundles.ts";
import { entriesOf, isWithin, orUndefined, realPathOf, resolved } from "./disk.ts";
import { asKnowledge, isGitHubWorkflow } from "./github-workflows.ts";
import {
  AGENT_FOLDERS,
  ENV_FILE,
  folderOf,
  GENERATED_MARKS,
  HOME_FOLDERS,
  HOME_INSTRUCTIONS,
  INSTRUCTION_FILES,
  isNeverEntered,
  isSkillFile,
  isStrayPrivate,
  type Layout,
  looseIdOf,
  MARKDOWN,
  marksBundle,
  nameIn,
  promptFolderOf,
  withoutTypeSuffix,
} from "./layouts.ts";
import { type Folder, TYPE_OF_FOLDER } from "./refs.ts";

export interface FoundAsset {
  /** The asset's `folder/name`, which is unique in its bundle. */
  id: string;
  /** The real path, with links resolved. */
  path: string;
}

/** This is called with each path that the result depends on, before that path is read. */
export type Watch = (path: string) => void;

/** Describes the folder that the walk is in. */
interface WalkState {
  layout: Layout;
  /** Inside an asset folder such as `commands`, this has that folder and the prefix of the ids there. */
  assetFolder?: { folder: Folder; prefix: string } | undefined;
  /** Inside a folder such as `.claude/rules`, this is the folder that its Markdown files have in a ref. */
  prompts?: Folder | undefined;
  /** Whether the files here belong to a skill. */
  isInSkill?: boolean | undefined;
  /** The path from the bundle's root, with a slash after each name. */
  subpath: string;
}

const MAX_MARKETPLACE_BYTES = 16 * 2 ** 20;
const AGENT_ORDER = [...AGENT_FOLDERS.keys()];
const PRIVATE_FOLDER = /[/\\](env|secrets)[/\\]/;

function assetFolderState(folder: Folder, subpath: string): WalkState {
  return { layout: "plain", assetFolder: { folder, prefix: `${folder}/` }, subpath };
}

/** The files of a private folder are listed by name and never opened. */
function isPrivateFolder({ assetFolder }: WalkState): boolean {
  return assetFolder?.folder === "env" || assetFolder?.folder === "secrets";
}

/** When names collide, `.pawl` comes first, then a bundle's own folders, then the agents' folders, then the rest. */
function precedence({ name }: Dirent): number {
  if (name === ".pawl") return -2;
  if (marksBundle(name)) return -1;
  return AGENT_FOLDERS.has(name) ? AGENT_ORDER.indexOf(name) : AGENT_ORDER.length;
}

class Walk {
  #found = new Map<string, string>();
  /** The files outside the asset folders. They are named last, so that they never displace another asset. */
  readonly #loose: [id: string, subpath: string, path: string][] = [];
  readonly #bundle: Bundle;
  readonly #root: string;
  readonly #watch: Watch;
  /** The real paths that have been visited, or that belong to another bundle. */
  readonly #seen: Set<string>;
  readonly #plugins = new Set<string>();

  constructor(bundle: Bundle, others: string[], watch: Watch) {
    this.#bundle = bundle;
    this.#watch = watch;
    this.#root = resolved(bundle.root);
    this.#seen = new Set(others.map(resolved).filter((path) => path !== this.#root));
  }

  /** With `isNarrow`, only the folders that a layout names are entered. */
  top(isNarrow: boolean): void {
    // The user's folder is not watched as a whole, because it may hold the database, which changes with every run.
    const watched = isNarrow ? [...Object.keys(TYPE_OF_FOLDER), ".pawl", ...INSTRUCTION_FILES] : [""];
    for (const name of watched) this.#watch(join(this.#bundle.root, name));
    const entries = entriesOf(this.#root);
    const isNative = this.#bundle.origin !== "project" || entries.some(({ name }) => marksBundle(name));
    const layout = isNative ? "native" : "plain";
    const isNamed = ({ name }: Dirent): boolean =>
      name === ".pawl" || folderOf(name, layout) !== undefined || INSTRUCTION_FILES.has(name);
    this.#seen.add(this.#root);
    const name = this.#bundle.origin === "added" ? this.#bundle.name : basename(this.#root);
    this.#read(this.#root, name, isNarrow ? entries.filter(isNamed) : entries, { layout, subpath: "" });
  }

  home(home: string): void {
    for (const [subpath, folder] of HOME_FOLDERS) {
      const path = this.#follow(join(home, subpath));
      if (path) this.#enter(path, folder, assetFolderState(folder, `${subpath}/`));
    }
    for (const subpath of HOME_INSTRUCTIONS) {
      const path = this.#follow(join(home, subpath));
      if (path) this.#add(`instructions/${basename(subpath, ".md")}`, subpath, path);
    }
  }

  /** Returns all the assets that were found, under their final ids. */
  finish(): FoundAsset[] {
    const taken = new Set(this.#found.keys());
    const renamed = [...this.#found].map(([id, path]): [string, string] => {
      const better = this.#betterId(id, path);
      if (taken.has(better)) return [id, path];
      taken.add(better);
      return [better, path];
    });
    this.#found = new Map(renamed);
    for (const [id, subpath, path] of this.#loose) this.#add(id, subpath, path);
    return [...this.#found].map(([id, path]) => ({ id, path }));
  }

  #betterId(id: string, path: string): string {
    if (!id.startsWith("workflows/")) return withoutTypeSuffix(id);
    this.#watch(path);
    return isGitHubWorkflow(path) ? asKnowledge(id) : id;
  }

  #enter(path: string, name: string, state: WalkState): void {
    if (this.#seen.has(path)) return;
    this.#seen.add(path);
    this.#watch(path);
    const entries = entriesOf(path);
    if (!entries.some((entry) => GENERATED_MARKS.has(entry.name))) this.#read(path, name, entries, state);
  }

  #read(path: string, name: string, entries: Dirent[], given: WalkState): void {
    const state = { ...given };
    const skill =
      !isPrivateFolder(state) &&
      state.assetFolder?.prefix !== `${name}/` &&
      entries.find((entry) => isSkillFile(entry.name));
    if (skill) {
      const file = this.#fileOf(path, skill);
      if (file) this.#add(`skills/${name}`, state.subpath.slice(0, -1), file);
      // The scripts and references of a skill are its files, not assets. Another skill may still lie among them.
      Object.assign(state, { layout: "plain", assetFolder: undefined, isInSkill: true });
    }
    if (!state.assetFolder && state.layout === "plain" && this.#plugins.has(path)) state.layout = "plugin";
    if (!state.assetFolder && entries.some((entry) => entry.name === ".claude-plugin")) {
      this.#readMarketplace(path);
      if (state.layout === "plain") state.layout = "plugin";
    }
    for (const entry of state.assetFolder ? entries : entries.sort((a, b) => precedence(a) - precedence(b))) {
      if (entry === skill) continue;
      const target = entry.isSymbolicLink() ? this.#follow(`${path}/${entry.name}`) : `${path}/${entry.name}`;
      const kind = entry.isSymbolicLink() ? target && statOf(target) : entry;
      if (!target || !kind) continue;
      if (kind.isDirectory()) this.#folder(target, entry, state);
      else if (kind.isFile() && !skill) this.#file(path, entry, state);
    }
  }

  #folder(path: string, entry: Dirent, state: WalkState): void {
    const { layout, assetFolder, subpath: above } = state;
    const { name } = entry;
    if (isNeverEntered(name, layout)) return;
    const subpath = `${above}${name}/`;
    const folder = folderOf(name, layout);
    const isOpen = !isPrivateFolder(state);
    if (!folder && isOpen && isStrayPrivate(entry, assetFolder?.folder, above)) return;
    const agent = isOpen ? AGENT_FOLDERS.get(name) : undefined;
    if (folder) this.#enter(path, name, assetFolderState(folder, subpath));
    else if (agent) this.#enter(path, name, { layout: agent, subpath });
    else if (assetFolder)
      this.#enter(path, name, {
        layout,
        assetFolder: { ...assetFolder, prefix: `${assetFolder.prefix}${name}/` },
        subpath,
      });
    else {
      // At a project's root, `rules` and `prompts` are as likely to be part of the project's own code.
      const isForAgents = layout !== "plain" && (above !== "" || this.#bundle.origin !== "project");
      const prompts = promptFolderOf(name, isForAgents);
      // Other links are not followed, because one may lead to a whole disk.
      if (entry.isSymbolicLink() && !prompts && !entriesOf(path).some((each) => isSkillFile(each.name))) return;
      this.#enter(path, name, {
        layout: "plain",
        prompts: prompts ?? state.prompts,
        isInSkill: state.isInSkill,
        subpath,
      });
    }
  }

  #looseFile(folder: string, entry: Dirent, { subpath, prompts, isInSkill }: WalkState): void {
    const id = isInSkill ? undefined : looseIdOf(subpath, entry.name, prompts);
    const path = id && this.#fileOf(folder, entry);
    // A link named `.cursorrules` would otherwise pass for a script, which may lead to any file of the bundle.
    if (id && path && (!entry.isSymbolicLink() || MARKDOWN.test(path)))
      this.#loose.push([id, subpath + basename(id), path]);
  }

  #file(folder: string, entry: Dirent, state: WalkState): void {
    const { layout, assetFolder, subpath } = state;
    const name = assetFolder
      ? nameIn(assetFolder.folder, entry.name)
      : INSTRUCTION_FILES.has(entry.name) && entry.name.slice(0, -3);
    if (!name && !assetFolder) this.#looseFile(folder, entry, state);
    if (!name) return;
    const path = isPrivateFolder(state) ? `${folder}/${entry.name}` : this.#fileOf(folder, entry);
    const prefix = assetFolder?.prefix ?? `instructions/${layout === "plain" ? subpath : ""}`;
    if (path) this.#add(prefix + name, subpath + name, path);
  }

  /**
   * Returns a file's real path. A link must lead to Markdown or stay inside the bundle, so that it cannot expose a key.
   */
  #fileOf(folder: string, entry: Dirent): string | undefined {
    const path = `${folder}/${entry.name}`;
    if (!entry.isSymbolicLink()) return entry.isFile() ? path : undefined;
    const real = this.#follow(path);
    if (!real || !statOf(real)?.isFile()) return undefined;
    const isScript =
      !MARKDOWN.test(path) && isWithin(real, this.#root) && !basename(real).startsWith(".") && !ENV_FILE.test(real);
    return isScript || MARKDOWN.test(real) ? real : undefined;
  }

  #follow(link: string): string | undefined {
    this.#watch(link);
    const real = realPathOf(link);
    if (!real || (this.#bundle.origin === "added" && !isWithin(real, this.#root))) return undefined;
    const isPrivate = PRIVATE_FOLDER.test(`/${relative(dirname(link), real)}/`.replace(/\/skills\/[^/]+/g, ""));
    return isPrivate && !PRIVATE_FOLDER.test(`/${basename(link)}/`) ? undefined : real;
  }

  /** A marketplace may list plugins that have no manifest of their own. */
  #readMarketplace(folder: string): void {
    const path = join(folder, ".claude-plugin", "marketplace.json");
    this.#watch(path);
    orUndefined(() => {
      const { plugins, metadata } = JSON.parse(readUtf8(path, MAX_MARKETPLACE_BYTES));
      for (const { source } of plugins) {
        if (typeof source !== "string") continue;
        this.#plugins.add(resolve(folder, source)).add(resolve(folder, metadata?.pluginRoot ?? "", source));
      }
    });
  }

  /** Adds an asset. If its name is taken, it gets a name made from its whole path. */
  #add(wanted: string, subpath: string, path: string): void {
    if (this.#seen.has(path)) return;
    this.#seen.add(path);
    const plain = (id: string): string => id.normalize().replaceAll("#", "%23");
    let id = plain(wanted);
    if (this.#found.has(id)) id = plain(`${wanted.slice(0, wanted.indexOf("/"))}/${subpath}`);
    while (this.#found.has(id)) id += "~";
    this.#found.set(id, path);
  }
}

/** Returns the folders that a bundle's walk skips, because they belong to another bundle or to Pawl. */
function foreignTo(bundle: Bundle, all: Bundle[], { state }: Roots): string[] {
  if (bundle.origin !== "project") return [];
  return [state, ...all.filter(({ origin }) => origin !== "project").map(({ root }) => root)];
}

/**
 * Finds every asset of `bundle`, which is one of `all`. Only workflows are opened, and a file that several links lead
 * to is found once.
 */
export function scan(bundle: Bundle, all: Bundle[], roots: Roots, watch: Watch = () => {}): FoundAsset[] {
  const walk = new Walk(bundle, foreignTo(bundle, all, roots), watch);
  // If the project contains the home folder, it is only the user's current folder, so it is not scanned in full.
  walk.top(bundle.origin === "user" || (bundle.origin === "project" && isWithin(roots.home, bundle.root)));
  if (bundle.origin === "user") walk.home(roots.home);
  return walk.finish();
}
