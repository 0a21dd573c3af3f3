// Fingerprints the files that a checkpoint does not save. They cannot be restored, but a change can be detected.
import { type Dirent, readdirSync, type Stats } from "node:fs";
import { fingerprint } from "../../base/json.ts";
import { lstatOf, pathOf } from "../disk.ts";
import { OPAQUE } from "../store/store.ts";
import { type Entry, FILE } from "../store/trees.ts";

/** A folder with more entries than this is fingerprinted by its top level. */
const MAX_ENTRIES = 1000;

/** Tools write these whenever they run, and no result depends on them. */
export const WELL_KNOWN_CACHES: readonly string[] = [
  ...["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox"],
  ...[".cache", ".eslintcache", ".stylelintcache", ".manifest-cache", ".turbo", ".nx", ".vite", ".vite-temp"],
  ...[".gradle", ".DS_Store", ".idea"],
];

function stampOf({ size, mtimeMs }: Stats): string {
  return `${size}@${mtimeMs}`;
}

export class IgnoredFiles {
  readonly entries = new Map<string, Entry>();
  readonly emptyFolders: string[] = [];
  readonly #top: string;
  readonly #caches: ReadonlySet<string>;
  readonly #isExcluded: (name: string) => boolean;

  constructor(top: string, caches: ReadonlySet<string>, isExcluded: (name: string) => boolean) {
    this.#top = top;
    this.#caches = caches;
    this.#isExcluded = isExcluded;
  }

  addFile(name: string): void {
    const stats = this.#caches.has(name.slice(name.lastIndexOf("/") + 1)) ? undefined : this.#statusOf(name);
    if (stats) this.entries.set(name, { mode: FILE, id: stampOf(stats) });
  }

  addFolder(folder: string): void {
    if (this.#caches.has(folder.slice(folder.lastIndexOf("/") + 1))) return;
    const [files, empty, waiting] = [[] as string[], [] as string[], [folder]];
    let count = 0;
    for (const current of waiting) {
      const entries = this.#read(current);
      if (entries.length === 0) empty.push(current);
      count += entries.length;
      if (count > MAX_ENTRIES) {
        this.#addByTopLevel(folder);
        return;
      }
      for (const entry of entries) (entry.isDirectory() ? waiting : files).push(`${current}/${entry.name}`);
    }
    for (const name of files) this.addFile(name);
    this.emptyFolders.push(...empty);
  }

  #addByTopLevel(folder: string): void {
    const stamps = this.#read(folder).map(({ name }) => {
      const stats = this.#statusOf(`${folder}/${name}`);
      return `${name} ${stats && stampOf(stats)}`;
    });
    this.entries.set(folder, { mode: OPAQUE, id: fingerprint(stamps.join()) });
  }

  /** An unreadable path has nothing to compare, so errors are ignored here and in `#read`. */
  #statusOf(name: string): Stats | undefined {
    try {
      return lstatOf(this.#top, name);
    } catch {
      return undefined;
    }
  }

  #read(folder: string): Dirent[] {
    try {
      const entries = readdirSync(pathOf(this.#top, folder), { withFileTypes: true, encoding: "latin1" });
      return entries.filter(({ name }) => !this.#caches.has(name) && !this.#isExcluded(`${folder}/${name}`));
    } catch {
      return [];
    }
  }
}
