// Takes checkpoints of one folder. A file is read again only if its `lstat` result has changed.
import { readdirSync, type Stats } from "node:fs";
import { join } from "node:path";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { deflateSync, inflateSync } from "node:zlib";
import { messageOf, PawlError } from "../../base/errors.ts";
import { lstatOf, pathOf, TEMP_FILE, textOf } from "../disk.ts";
import { gitContextOf, type Repository } from "../git/repository.ts";
import { commitOf, type GitContext } from "../git/run.ts";
import { gitStamp, readGitState } from "../git/state.ts";
import type { Checkpoint, GitState, Store } from "../store/store.ts";
import { type Change, EMPTY_TREE, type Entry, isSameEntry } from "../store/trees.ts";
import { readEntry } from "./files.ts";
import { IgnoredFiles, WELL_KNOWN_CACHES } from "./ignored.ts";
import { Listing } from "./listing.ts";

const MAX_FILES = 500_000;
const MAX_NEW_BYTES = 8 * 2 ** 30;
const MAX_UNTRACKED_BYTES = 100 * 2 ** 20;

/** The scan yields to the event loop this often, so that timers such as lease renewal can fire. */
const BUSY_MS = 50;
const WITHOUT_CHECKPOINTS = "add `workspace: none` to the workflow, if its files do not matter";

/** The parts of `lstat` that reveal a write. It is null if the file is so new that a write might not change them. */
type Stamp = [ino: number, size: number, mtimeMs: number, ctimeMs: number] | null;

interface KnownFolder {
  stamp: Stamp;
  entries: [name: string, isFolder: boolean][];
  /** Set while all of the folder's own files are saved and tracked, in which case they need not be checked again. */
  settled?: { tracked: unknown; files: number; folders: KnownFolder["entries"] };
}

interface KnownFile extends Entry {
  stamp: Stamp;
}

/** The part of the scanner's cache that is stored for the next process. */
interface StoredCache {
  tree: string;
  files: [name: string, mode: number, id: string, stamp: Stamp][];
  git?: { stamp: string; state: GitState };
}

export interface ScanOptions {
  /** Paths that are left out of every checkpoint, such as Pawl's own state. */
  excluded?: string[];
  /** Extra names of caches. */
  caches?: string[];
  /**
   * A tree whose files are saved for as long as they exist, even if git ignores them. Setting it also lifts the size
   * limit on untracked files.
   */
  following?: string;
}

/** What one scan has found so far. */
interface ScanState {
  startedAt: number;
  /** The `lstat` results of the known files that have changed. */
  statuses: Map<string, Stats | undefined>;
  /** The folders that contain such a file. */
  changedFolders: Set<string>;
  /** The files that are unchanged since the last checkpoint, listed singly or by folder. */
  saved: { files: Set<string>; folders: Set<string>; count: number };
  unread: [name: string, stats: Stats][];
  ignored: IgnoredFiles;
  repositories: Checkpoint["repositories"];
}

/** The repository being walked, and its path from the top. Without a listing, nothing in it is ignored. */
interface WalkedRepository {
  prefix: string;
  listing?: Listing;
}

function isUnchanged(stamp: Stamp, { ino, size, mtimeMs, ctimeMs }: Stats): boolean {
  return stamp?.[3] === ctimeMs && stamp[2] === mtimeMs && stamp[1] === size && stamp[0] === ino;
}

function folderOf(name: string): string {
  return name.slice(0, Math.max(0, name.lastIndexOf("/")));
}

/**
 * File system clocks are coarse, so a file written a moment ago gets no stamp: it could change within the same tick.
 */
function settledStamp(stats: Stats, at: number): Stamp {
  const tickMs = stats.ctimeMs % 1000 === 0 ? 2000 : 20;
  return stats.ctimeMs < at - tickMs ? [stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs] : null;
}

export class Scanner {
  readonly #repository: Repository;
  readonly #repo: GitContext;
  readonly #env: NodeJS.ProcessEnv;
  readonly #store: Store;
  readonly #run: string;
  readonly #options: ScanOptions;
  readonly #caches: Set<string>;
  readonly #files = new Map<string, KnownFile>();
  readonly #folders = new Map<string, KnownFolder>();
  #tree = EMPTY_TREE;
  #ignored = { tree: EMPTY_TREE, entries: new Map<string, Entry>() };
  #git: StoredCache["git"];
  #listing: { stamp: string; value: Listing } | undefined;
  #collections: number | undefined;

  constructor(repository: Repository, env: NodeJS.ProcessEnv, store: Store, run: string, options: ScanOptions) {
    this.#repository = repository;
    this.#repo = gitContextOf(repository, env);
    this.#env = env;
    this.#store = store;
    this.#run = run;
    this.#options = options;
    this.#caches = new Set([...WELL_KNOWN_CACHES, ...(options.caches ?? [])]);
  }

  /** Adds files that Pawl has just written to the cache, so that they need not be read back. */
  assume(tree: string, written: Change[], leftOut: string[]): void {
    const at = Date.now();
    this.#collections = this.#store.collections;
    this.#files.clear();
    this.#folders.clear();
    this.#tree = this.#store.trees.apply(
      tree,
      leftOut.map((name) => ({ name })),
    );
    for (const { name, to } of written) {
      const stats = lstatOf(this.#repository.top, name);
      this.#files.set(name, { ...(to as Entry), stamp: stats ? settledStamp(stats, at) : null });
    }
  }

  /** Stores the folder as it is, and returns the checkpoint's id. Only one scan may run at a time. */
  async scan(): Promise<string> {
    const isFirst = this.#collections === undefined;
    const since = this.#collections ?? this.#store.collections;
    if (isFirst) this.#loadCache();
    const stamp = gitStamp(this.#repository);
    const isGitKnown = this.#git?.stamp === stamp;
    // The files are checked with `lstat` while git works in other processes.
    const [listing, state, pass] = await Promise.all([
      Listing.of(this.#repo, this.#listing?.stamp === stamp ? this.#listing.value : undefined),
      isGitKnown ? (this.#git?.state as GitState) : readGitState(this.#repo, this.#store),
      this.#begin(),
    ]);
    this.#listing = { stamp, value: listing };
    this.#git = { stamp, state };
    await this.#walk(pass, "", { prefix: "", listing });
    await this.#readChanged(pass);
    const { ignored, repositories } = pass;
    const own = { files: this.#tree, ignored: this.#ignoredTree(ignored), folders: ignored.emptyFolders, repositories };
    const id = this.#store.save(this.#run, { ...own, ...state }, since);
    this.#collections = this.#store.collections;
    if (isFirst && (pass.unread.length > 0 || !isGitKnown)) this.#saveCache();
    return id;
  }

  async #begin(): Promise<ScanState> {
    const { top } = this.#repository;
    const pass: ScanState = {
      startedAt: Date.now(),
      statuses: new Map(),
      changedFolders: new Set(),
      saved: { files: new Set(), folders: new Set(), count: 0 },
      unread: [],
      ignored: new IgnoredFiles(top, this.#caches, (name) => this.#isExcluded(name)),
      repositories: {},
    };
    for (const [name, { stamp }] of this.#files) {
      const stats = this.#statusOf(name);
      if (stats && isUnchanged(stamp, stats)) continue;
      pass.statuses.set(name, stats);
      pass.changedFolders.add(folderOf(name));
    }
    return pass;
  }

  #isExcluded(name: string): boolean {
    return this.#options.excluded?.includes(name) === true;
  }

  #isFollowed(name: string): boolean {
    const { following } = this.#options;
    return following !== undefined && this.#store.trees.nearest(following, name)?.isExact === true;
  }

  /** Returns whether the folder has any entries. */
  async #walk(pass: ScanState, folder: string, { prefix, listing }: WalkedRepository): Promise<boolean> {
    if ((listing?.size ?? pass.saved.count) > MAX_FILES)
      throw this.#tooLarge(`${MAX_FILES.toLocaleString("en")} files`);
    const known = this.#folderAt(folder, pass.startedAt);
    if (!listing || known.settled?.tracked !== listing.tracked || pass.changedFolders.has(folder))
      known.settled = undefined;
    const { entries, settled } = known;
    if (settled) {
      pass.saved.folders.add(folder);
      pass.saved.count += settled.files;
    }
    for (const [name, isFolder] of settled?.folders ?? entries) {
      const inner = prefix === "" ? name : name.slice(prefix.length);
      if (!isFolder) {
        if (!listing || listing.has(inner) || this.#isFollowed(name))
          this.#visitFile(pass, name, listing?.isTracked(inner));
        else pass.ignored.addFile(name);
        continue;
      }
      const isOwn = listing?.has(inner) && !listing.hasFilesIn(inner);
      if (listing && !isOwn && !listing.hasFilesIn(inner) && !this.#isFollowed(name)) pass.ignored.addFolder(name);
      else if (!(await this.#walk(pass, name, isOwn ? await this.#enter(pass, name) : { prefix, listing })))
        pass.ignored.emptyFolders.push(name);
    }
    const isSettled = ([name, isFolder]: [string, boolean]): boolean =>
      isFolder || (pass.saved.files.has(name) && listing?.isTracked(name.slice(prefix.length)) === true);
    if (!settled && listing && entries.every(isSettled)) {
      const folders = entries.filter(([, isFolder]) => isFolder);
      known.settled = { tracked: listing.tracked, files: entries.length - folders.length, folders };
    }
    return entries.length > 0;
  }

  /** Enters a submodule or other nested repository. A submodule's folder may have files but no `.git`. */
  async #enter(pass: ScanState, folder: string): Promise<WalkedRepository> {
    const top = join(this.#repository.top, textOf(folder));
    if (!lstatOf(top, ".git")) return { prefix: `${folder}/` };
    const repo = gitContextOf({ top, gitDir: join(top, ".git") }, this.#env);
    const [listing, head] = await Promise.all([Listing.of(repo), commitOf(repo, "HEAD")]);
    pass.repositories[folder] = head;
    return { prefix: `${folder}/`, listing };
  }

  #folderAt(folder: string, at: number): KnownFolder {
    const { top } = this.#repository;
    const [stats, known] = [this.#statusOf(folder), this.#folders.get(folder)];
    if (!stats) return { stamp: null, entries: [] };
    if (known && isUnchanged(known.stamp, stats)) return known;
    const listed = this.#tryRead(folder, () =>
      readdirSync(pathOf(top, folder), { withFileTypes: true, encoding: "latin1" }),
    );
    const entries = (listed ?? [])
      .filter(({ name }) => name !== ".git" && name !== TEMP_FILE)
      .map((entry): [string, boolean] => [folder === "" ? entry.name : `${folder}/${entry.name}`, entry.isDirectory()])
      .filter(([name]) => !this.#isExcluded(name));
    const read = { stamp: settledStamp(stats, at), entries };
    this.#folders.set(folder, read);
    return read;
  }

  #visitFile(pass: ScanState, name: string, isTracked = false): void {
    if (this.#files.has(name) && !pass.statuses.has(name)) {
      pass.saved.files.add(name);
      pass.saved.count++;
      return;
    }
    const stats = pass.statuses.get(name) ?? this.#statusOf(name);
    if (!stats) return;
    const isTooLarge = stats.size > MAX_UNTRACKED_BYTES && !isTracked && this.#options.following === undefined;
    if (isTooLarge || !(stats.isFile() || stats.isSymbolicLink())) pass.ignored.addFile(name);
    else pass.unread.push([name, stats]);
  }

  /** Reads the new and changed files. The cache is updated only at the end, so a failed scan leaves it consistent. */
  async #readChanged({ unread, saved, startedAt }: ScanState): Promise<void> {
    const { top } = this.#repository;
    if (unread.reduce((sum, [, { size }]) => sum + size, 0) > MAX_NEW_BYTES)
      throw this.#tooLarge(`${MAX_NEW_BYTES / 2 ** 30} GiB of new or changed files`);
    const read = new Map<string, KnownFile>();
    let busySince = performance.now();
    for (const [name, stats] of unread) {
      const entry = this.#tryRead(name, () => readEntry(pathOf(top, name), stats, this.#store.objects));
      if (entry) read.set(name, { ...entry, stamp: settledStamp(stats, startedAt) });
      if (performance.now() - busySince < BUSY_MS) continue;
      await yieldToEventLoop();
      busySince = performance.now();
    }
    const changes: Pick<Change, "name" | "to">[] = [];
    const readAgain = [...read.keys()].filter((name) => this.#files.has(name)).length;
    for (const name of saved.count + readAgain < this.#files.size ? this.#files.keys() : []) {
      if (saved.files.has(name) || read.has(name) || saved.folders.has(folderOf(name))) continue;
      changes.push({ name });
      // Forget the folder too. It may only have become ignored, and a later scan must then read all its files.
      this.#folders.delete(folderOf(name));
    }
    for (const [name, to] of read) if (!isSameEntry(this.#files.get(name), to)) changes.push({ name, to });
    this.#tree = this.#store.trees.apply(this.#tree, changes);
    for (const { name, to } of changes) if (!to) this.#files.delete(name);
    for (const [name, known] of read) this.#files.set(name, known);
  }

  #ignoredTree({ entries }: IgnoredFiles): string {
    const { tree, entries: old } = this.#ignored;
    const names = [...new Set([...old.keys(), ...entries.keys()])];
    const changed = names.filter((name) => !isSameEntry(old.get(name), entries.get(name)));
    const changes = changed.map((name) => ({ name, to: entries.get(name) }));
    this.#ignored = { tree: this.#store.trees.apply(tree, changes), entries };
    return this.#ignored.tree;
  }

  #statusOf(name: string): Stats | undefined {
    return this.#tryRead(name, () => lstatOf(this.#repository.top, name));
  }

  /** Returns undefined for a path that has just been removed, which can happen while other work shares the folder. */
  #tryRead<Result>(name: string, read: () => Result): Result | undefined {
    try {
      return read();
    } catch (error) {
      if (error instanceof PawlError) throw error;
      if (["ENOENT", "ENOTDIR", "EISDIR"].includes((error as NodeJS.ErrnoException).code as string)) return undefined;
      const path = join(this.#repository.top, textOf(name));
      throw new PawlError("CHECKPOINT_FAILED", `Pawl cannot read ${path} for a checkpoint: ${messageOf(error)}`, {
        hint: `Make it readable, or have git ignore it, and resume. Or ${WITHOUT_CHECKPOINTS}.`,
      });
    }
  }

  #tooLarge(limit: string): PawlError {
    return new PawlError(
      "CHECKPOINT_FAILED",
      `${this.#repository.top} is too large for a checkpoint, whose limit is ${limit}`,
      {
        hint: `Have git ignore what the run does not need, and resume. Or ${WITHOUT_CHECKPOINTS}.`,
      },
    );
  }

  #loadCache(): void {
    const { top } = this.#repository;
    const [row] = this.#store.database.query<{ data: Uint8Array }>("SELECT data FROM scans WHERE top = ?", top);
    if (!row) return;
    const { tree, files, git }: StoredCache = JSON.parse(inflateSync(row.data).toString());
    [this.#tree, this.#git] = [tree, git];
    for (const [name, mode, id, stamp] of files) this.#files.set(name, { mode, id, stamp });
  }

  /** Stores the cache under this run, because the run's checkpoint keeps the objects that the cache refers to. */
  #saveCache(): void {
    const files: StoredCache["files"] = Array.from(this.#files, ([name, { mode, id, stamp }]) => [
      name,
      mode,
      id,
      stamp,
    ]);
    const data = deflateSync(JSON.stringify({ tree: this.#tree, files, git: this.#git } satisfies StoredCache), {
      level: 1,
    });
    this.#store.database.query("INSERT OR REPLACE INTO scans VALUES (?, ?, ?)", this.#repository.top, this.#run, data);
  }
}
