import type { Bundle, Places } from "../bundles.ts";
import { scan } from "../scan.ts";
import { cachePath, readCache, writeCache } from "./cache.ts";
import { readEntry } from "./entry.ts";
import { isUnchanged, Stamper, type Stamps } from "./stamps.ts";
import { type Entry, entryAt, type Table, tableOf } from "./table.ts";

/** Raise it with any change to what is found, or to how a file becomes an entry. */
const FORMAT = 3;

interface Index {
  table: Table;
  /** The bundles that it was made from, as JSON. */
  bundles: string;
  /** Of each row's file. */
  files: Stamps;
  /** Of all else that the walks depended on. */
  folders: Stamps;
}

function rebuild(places: Places, bundles: Bundle[], old: Index | undefined): Index {
  const rows = new Map(old?.table.refs.map((ref, row) => [ref, row]));
  const [files, folders] = [new Stamper(), new Stamper()];
  const refs: string[] = [];
  const entries: Entry[] = [];
  for (const bundle of bundles) {
    for (const { id, path } of scan(bundle, bundles, places, (each) => folders.take(each))) {
      const ref = `${bundle.name}//${id}`;
      const row = rows.get(ref);
      refs.push(ref);
      entries.push(files.take(path, old?.files, row) && old ? entryAt(old.table, row as number) : readEntry(id, path));
    }
  }
  const table = tableOf(refs, entries);
  return { table, bundles: JSON.stringify(bundles), files: files.stamps, folders: folders.stamps };
}

/** The table of the bundles as they are on disk now. Only the files that changed are read. */
export function freshTable(places: Places, bundles: Bundle[]): Table {
  const path = cachePath(places);
  const key = JSON.stringify([FORMAT, places]);
  const old = readCache<Index>(path, key);
  if (old?.bundles === JSON.stringify(bundles) && isUnchanged(old.folders) && isUnchanged(old.files)) return old.table;
  const index = rebuild(places, bundles, old);
  writeCache(path, key, index);
  return index.table;
}
