import type { Bundle, Roots } from "../bundles.ts";
import { scan } from "../scan.ts";
import { cachePath, readCache, writeCache } from "./cache.ts";
import { readEntry } from "./entry.ts";
import { isUnchanged, Stamper } from "./stamps.ts";
import { type Entry, entryAt, type Table, tableOf } from "./table.ts";

/** Raise this with any change to what is found, or to how a file becomes an entry. */
const FORMAT = 5;

/** A table, with the stamps that show whether it is still up to date. */
export interface Index extends Table {
  /** The bundles that it was made from, as JSON. */
  bundles: string;
  /** The path of each row's file. */
  files: string[];
  fileStamps: Float64Array;
  /** The other paths that the walks depended on. */
  watched: string[];
  watchedStamps: Float64Array;
}

function rebuild(roots: Roots, bundles: Bundle[], old: Index | undefined): Index {
  const rows = new Map(old?.refs.map((ref, row) => [ref, row]));
  const oldFiles = old && { paths: old.files, values: old.fileStamps };
  const [files, watched] = [new Stamper(), new Stamper()];
  const refs: string[] = [];
  const entries: Entry[] = [];
  for (const bundle of bundles) {
    for (const { id, path } of scan(bundle, bundles, roots, (each) => watched.take(each))) {
      const ref = `${bundle.name}//${id}`;
      const row = rows.get(ref);
      refs.push(ref);
      entries.push(files.take(path, oldFiles, row) && old ? entryAt(old, row as number) : readEntry(id, path));
    }
  }
  const [ofFiles, ofWatched] = [files.stamps, watched.stamps];
  return {
    ...tableOf(refs, entries),
    bundles: JSON.stringify(bundles),
    files: ofFiles.paths,
    fileStamps: ofFiles.values,
    watched: ofWatched.paths,
    watchedStamps: ofWatched.values,
  };
}

function isCurrent(index: Index, bundles: Bundle[]): boolean {
  return (
    index.bundles === JSON.stringify(bundles) &&
    isUnchanged({ paths: index.watched, values: index.watchedStamps }) &&
    isUnchanged({ paths: index.files, values: index.fileStamps })
  );
}

/** Returns the index of the bundles as they are on disk now. Only the files that changed are read. */
export function freshIndex(roots: Roots, bundles: Bundle[]): Index {
  const path = cachePath(roots);
  const key = JSON.stringify([FORMAT, roots]);
  const old = readCache<Index>(path, key);
  if (old && isCurrent(old, bundles)) return old;
  const index = rebuild(roots, bundles, old);
  writeCache(path, key, index);
  return index;
}
