// Stores a set of files as a Merkle tree, so that the cost of storing or comparing similar sets depends only on what
// differs.
import type { Objects } from "./objects.ts";

export const FOLDER = 0o040000;
export const FILE = 0o100000;
export const LINK = 0o120000;
export const EMPTY_TREE = "-";

const TREES_CACHED = 50_000;

/** `mode` is `FOLDER`, `LINK`, or `FILE` with the file's exact permissions. */
export interface Entry {
  mode: number;
  id: string;
}

/** A change to one file. `name` is its whole path, with one character per byte. Neither side is ever a folder. */
export interface Change {
  name: string;
  from?: Entry;
  to?: Entry;
}

type Listing = ReadonlyMap<string, Entry>;

export function isSameEntry(a: Entry | undefined, b: Entry | undefined): boolean {
  return a?.id === b?.id && a?.mode === b?.mode;
}

/** Returns the net effect of a sequence of changes. */
export function compose(changes: Change[]): Change[] {
  const net = new Map<string, Change>();
  for (const change of changes) net.set(change.name, { ...(net.get(change.name) ?? change), to: change.to });
  return [...net.values()].filter(({ from, to }) => !isSameEntry(from, to));
}

export function reversed(changes: Change[]): Change[] {
  return changes.map(({ name, from, to }) => ({ name, from: to, to: from }));
}

export class Trees {
  readonly #objects: Objects;
  readonly #cache = new Map<string, Listing>();

  constructor(objects: Objects) {
    this.#objects = objects;
  }

  read(id: string): Listing {
    const cached = this.#cache.get(id);
    if (cached) return cached;
    const listing = new Map<string, Entry>();
    const lines = id === EMPTY_TREE ? [] : this.#objects.get(id).toString("latin1").split("\0");
    for (const line of lines) {
      const [mode = "", entryId = ""] = line.split(" ", 2);
      listing.set(line.slice(mode.length + entryId.length + 2), { mode: Number.parseInt(mode, 8), id: entryId });
    }
    this.#remember(id, listing);
    return listing;
  }

  /** Returns the entry at a path, or else the file that is where one of the path's parent folders should be. */
  nearest(tree: string, name: string): { entry: Entry; isExact: boolean } | undefined {
    let entry: Entry | undefined = { mode: FOLDER, id: tree };
    for (const part of name.split("/")) {
      if (entry.mode !== FOLDER) return { entry, isExact: false };
      entry = this.read(entry.id).get(part);
      if (!entry) return undefined;
    }
    return { entry, isExact: true };
  }

  /** Returns the file or link at a path. */
  file(tree: string, name: string): Entry | undefined {
    const found = this.nearest(tree, name);
    return found?.isExact && found.entry.mode !== FOLDER ? found.entry : undefined;
  }

  changes(from: string, to: string, folder = "", found: Change[] = []): Change[] {
    if (from === to) return found;
    const [old, now] = [this.read(from), this.read(to)];
    const subtree = (entry?: Entry): string => (entry?.mode === FOLDER ? entry.id : EMPTY_TREE);
    const leaf = (entry?: Entry): Entry | undefined => (entry?.mode === FOLDER ? undefined : entry);
    for (const name of new Set([...old.keys(), ...now.keys()])) {
      const [a, b] = [old.get(name), now.get(name)];
      if (isSameEntry(a, b)) continue;
      if (leaf(a) || leaf(b)) found.push({ name: folder + name, from: leaf(a), to: leaf(b) });
      this.changes(subtree(a), subtree(b), `${folder}${name}/`, found);
    }
    return found;
  }

  /** Returns a new tree in which each name is set to its `to`, or is deleted if it has none. */
  apply(tree: string, changes: Pick<Change, "name" | "to">[]): string {
    if (changes.length === 0) return tree;
    const listing = new Map(this.read(tree));
    const below = new Map<string, Pick<Change, "name" | "to">[]>();
    for (const { name, to } of changes) {
      const slash = name.indexOf("/");
      const [first, rest] = [name.slice(0, slash), { name: name.slice(slash + 1), to }];
      if (slash >= 0) below.get(first)?.push(rest) ?? below.set(first, [rest]);
      else if (to) listing.set(name, { mode: to.mode, id: to.id });
      else if (listing.get(name)?.mode !== FOLDER) listing.delete(name);
    }
    for (const [name, inner] of below) {
      const old = listing.get(name);
      const id = this.apply(old?.mode === FOLDER ? old.id : EMPTY_TREE, inner);
      if (id !== EMPTY_TREE) listing.set(name, { mode: FOLDER, id });
      else if (old?.mode === FOLDER) listing.delete(name);
    }
    return this.#write(listing);
  }

  #write(listing: Listing): string {
    if (listing.size === 0) return EMPTY_TREE;
    const sorted = new Map([...listing].sort(([a], [b]) => (a < b ? -1 : 1)));
    const lines = Array.from(sorted, ([name, { mode, id }]) => `${mode.toString(8)} ${id} ${name}`);
    const id = this.#objects.put(Buffer.from(lines.join("\0"), "latin1"));
    this.#remember(id, sorted);
    return id;
  }

  #remember(id: string, listing: Listing): void {
    if (this.#cache.size >= TREES_CACHED) this.#cache.clear();
    this.#cache.set(id, listing);
  }
}
