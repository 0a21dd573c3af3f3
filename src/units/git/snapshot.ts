// Writes a checkout as it stands into a store of its own, with its secrets redacted.
import { createHmac } from "node:crypto";
import { appendFileSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { filesIn, pathOf, statOf, textOf } from "../disk.ts";
import { GIT_PLACE } from "../environment.ts";
import { asBytes, copyRedacted, holdsSecret, piecesOf } from "../secrets/copies.ts";
import { Fingerprints } from "../secrets/fingerprints.ts";
import { redact } from "../secrets/redactor.ts";
import { contentOf } from "../secrets/seal.ts";
import { SetupFiles } from "../worktrees/setup-files.ts";
import { gitId, headOf, Index, SUBMODULE } from "../worktrees/trees.ts";
import { git, gitBytes, gitFields, locate, type Place, type Repository } from "./run.ts";

const PATHS_ON_STDIN = ["--pathspec-from-file=-", "--pathspec-file-nul"];
/** Also those that the run does not use, and so cannot redact. */
const ALL_BUT_SECRETS = [":/", ":(top,glob,exclude)**/.pawl/env/**", ":(top,glob,exclude)**/.pawl/secrets/**"];
const AMONG_SECRETS = /(^|\/)\.pawl\/(env|secrets)\//;
/** Lists the stores of repositories inside. As git's alternates they would keep it from writing what they have. */
const INNER_STORES = "inner";

/** All that the snapshots in a store need to be read, beside the repository's own objects. */
export function storesOf(store: string): string[] {
  const file = join(store, INNER_STORES);
  return [store, ...(existsSync(file) ? readFileSync(file, "utf8").split("\0") : [])].filter(existsSync);
}

export async function writeSnapshot(user: Place, own: Repository, store: string, secrets: string[]): Promise<string> {
  const [top = "", gitDir = ""] = (await git(user, "rev-parse", "--show-toplevel", "--absolute-git-dir")).split("\n");
  const env = Object.fromEntries(Object.entries(user.env).filter(([name]) => !GIT_PLACE.test(name)));
  return new Snapshot({ cwd: top, env }, gitDir, store, secrets).write(own);
}

class Snapshot {
  readonly #top: Place;
  readonly #gitDir: string;
  readonly #store: string;
  readonly #secrets: string[];
  /** A secret may have been replaced since a unit wrote it to a file, or this process may lack its variable. */
  readonly #prints: Fingerprints;
  readonly #setup: SetupFiles;

  constructor(top: Place, gitDir: string, store: string, secrets: string[]) {
    this.#top = top;
    this.#gitDir = gitDir;
    this.#store = store;
    this.#secrets = [...secrets];
    this.#prints = new Fingerprints(dirname(store), secrets);
    this.#setup = SetupFiles.read(gitDir);
  }

  write({ index, objects }: Repository): Promise<string> {
    this.#prints.note();
    return Index.use(this.#place("", objects), dirname(this.#store), { file: index }, async (copy) => {
      // In a unit's worktree, what `setup` made is no part of the work, even if the unit has staged it.
      const made = this.#setup.visible();
      const paths = made.map((name) => `:(top,literal)${name}`);
      if (made.length > 0)
        await gitFields(copy.place, ["reset", "--quiet", this.#setup.base, ...PATHS_ON_STDIN], paths);
      return this.#treeOf(copy, "", "HEAD", (name) => this.#setup.has(name));
    });
  }

  /** Always with the outer repository's settings: those of one inside may be a unit's, and can name programs to run. */
  #place(folder: string, objects: string | undefined): Place {
    const cwd = join(this.#top.cwd, textOf(folder));
    const stores = {
      GIT_OBJECT_DIRECTORY: this.#store,
      GIT_ALTERNATE_OBJECT_DIRECTORIES: objects && JSON.stringify(objects),
    };
    return { cwd, env: { ...this.#top.env, ...stores, GIT_DIR: this.#gitDir, GIT_WORK_TREE: cwd } };
  }

  /** `folder` leads from the top to the checkout of this index, and `head` is its last commit. */
  async #treeOf(index: Index, folder: string, head: string, isPassedOver: (name: string) => boolean): Promise<string> {
    const { place } = index;
    const entries = await index.unmask();
    const links = [...entries].flatMap(([name, { mode }]) => (mode === SUBMODULE ? [name] : []));
    const listed = [
      ...new Set(await gitFields(place, ["ls-files", "-z", "--modified", "--others", "--exclude-standard"])),
    ];
    const written = listed.filter((name) => !AMONG_SECRETS.test(name));
    const clones = written.flatMap((name) => (name.endsWith("/") ? [name.slice(0, -1)] : []));
    const inner = [...links, ...clones].filter((name) => statOf(place.cwd, name)?.isDirectory());
    const passed = [...inner];
    for (const name of written) if (isPassedOver(name) || (await this.#addRedacted(index, name))) passed.push(name);
    const paths = [...ALL_BUT_SECRETS, ...passed.map((name) => `:(top,literal,exclude)${name}`)];
    await gitFields(place, ["add", "--all", "--ignore-errors", ...PATHS_ON_STDIN], paths);
    for (const name of new Set([...entries.keys(), ...listed])) {
      if (AMONG_SECRETS.test(name) && !isPassedOver(name)) await this.#putDigest(index, name);
    }
    for (const name of inner) {
      const id = await this.#stateOf(`${folder}${name}/`, links.includes(name));
      if (id) await index.put([[name, { mode: SUBMODULE, id }]]);
    }
    await this.#redactNames(index, head);
    return index.writeTree();
  }

  /** What stands for a repository inside: its commit, or the tree of its files if they differ. Nothing if `setup` made it. */
  async #stateOf(folder: string, isSubmodule: boolean): Promise<string | undefined> {
    const inside = { cwd: join(this.#top.cwd, textOf(folder)), env: this.#top.env };
    const repository = statOf(inside.cwd, ".git") && (await locate(inside));
    const isSetups = (name: string): boolean => this.#setup.has(folder + name);
    // A submodule's folder may have files and no repository.
    if (!repository || (!isSubmodule && isSetups(".git/HEAD"))) {
      const files = await filesIn(inside.cwd);
      if (files.every((name) => name === "" || name.startsWith(".git/") || isSetups(name))) return undefined;
    }
    const [place, scratch] = [this.#place(folder, repository?.objects), dirname(this.#store)];
    if (!repository)
      return Index.use(place, scratch, { tree: "--empty" }, (copy) => this.#treeOf(copy, folder, "", isSetups));
    const { index, objects } = repository;
    if (!storesOf(this.#store).includes(objects)) appendFileSync(join(this.#store, INNER_STORES), `${objects}\0`);
    const head = await headOf(inside);
    // Half of a split index lies in a folder that git is not shown.
    const isSplit = readdirSync(dirname(index)).some((name) => name.startsWith("sharedindex."));
    const start = isSplit ? { tree: head || "--empty" } : { file: index };
    const tree = await Index.use(place, scratch, start, (copy) => this.#treeOf(copy, folder, head, () => false));
    return head && tree === (await gitId(place, "rev-parse", `${head}^{tree}`)) ? head : tree;
  }

  /** An env file or a secret is never copied, but a judge and an approval must know that it has changed. */
  async #putDigest(index: Index, name: string): Promise<void> {
    const [path, stats] = [pathOf(index.place.cwd, name), statOf(index.place.cwd, name)];
    if (!stats?.isFile() && !stats?.isSymbolicLink()) return index.remove([name]);
    // Keyed and short, so that it is no way to test a guess. The key is the same for a run and its rerun.
    const digest = createHmac("sha256", dirname(dirname(this.#store)))
      .update(contentOf(path))
      .digest("hex");
    const text = Buffer.from(`Its values are not shown. Their digest is ${digest.slice(0, 8)}.\n`);
    const id = (await gitBytes(index.place, ["hash-object", "-w", "--stdin"], text)).toString().trim();
    await index.put([[name, { mode: "100644", id }]]);
  }

  /** Adds a redacted copy of a file, if it holds a secret. */
  async #addRedacted(index: Index, name: string): Promise<boolean> {
    const [path, copy] = [pathOf(index.place.cwd, name), join(index.scratch, "redacted")];
    for (const secret of await this.#prints.findIn(piecesOf(path)))
      if (!this.#secrets.includes(secret)) this.#secrets.push(secret);
    if (this.#secrets.length === 0 || !(await holdsSecret(path, this.#secrets))) return false;
    await copyRedacted(path, copy, this.#secrets);
    await index.stageAs(name, await gitId(index.place, "hash-object", "-w", "--no-filters", copy));
    return true;
  }

  /** But for those that are committed. */
  async #redactNames(index: Index, head: string): Promise<void> {
    if (this.#secrets.length === 0) return;
    const entries = await index.entries();
    const names = [...entries.keys()];
    const shown = redact(names.join("\0"), asBytes(this.#secrets)).split("\0");
    if (shown.every((name, at) => name === names[at])) return;
    const committed = new Set(
      await gitFields(index.place, ["ls-tree", "-r", "-z", "--name-only", head]).catch(() => []),
    );
    const taken = new Set(names);
    await index.rename(entries, (name, at) => {
      let free = shown[at] as string;
      if (free === name || committed.has(name)) return name;
      while (taken.has(free)) free += "~";
      taken.add(free);
      return free;
    });
  }
}
