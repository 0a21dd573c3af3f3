import { readFileSync } from "node:fs";
import { dirname, extname, join, relative } from "node:path";
import { constants, gunzipSync, gzipSync } from "node:zlib";
import { Header, Parser, Pax, type ReadEntry } from "tar";
import { statOf } from "../../base/files.ts";
import { type Asset, filesOf } from "../catalog.ts";
import { entriesOf, orUndefined, resolved } from "../disk.ts";
import { isNeverEntered } from "../layouts.ts";
import { isPrivate } from "../refs.ts";
import { MAX_BUNDLE_BYTES, MAX_BUNDLE_ENTRIES, tooLarge } from "./limits.ts";
import { holdsSecrets } from "./tree.ts";

const BLOCK = 512;
/** The date is fixed, so that the same files always give the same integrity hash. */
const PACKED_AT = new Date("2000-01-01T00:00:00Z");

/** Paths in the archive, and the files on disk that they stand for. */
type Files = [name: string, path: string][];

function filesUnder(folder: string, name: string): Files {
  return entriesOf(folder).flatMap((entry): Files => {
    if (entry.name.startsWith(".") || isNeverEntered(entry.name, "plain")) return [];
    const found: Files[number] = [`${name}/${entry.name}`, join(folder, entry.name)];
    return entry.isDirectory() ? filesUnder(found[1], found[0]) : entry.isFile() ? [found] : [];
  });
}

/** Whatever layout an asset was found in, it is packed in the native one, where it has the same ref. */
function packedAs(asset: Asset): Files {
  const { id, type, path } = asset;
  // A file such as `.cursorrules` has no extension, and would not be found again without one.
  if (type !== "skill") return [[type === "script" ? id : id + (extname(path) || ".md"), path]];
  return [
    [`${id}/SKILL.md`, path],
    ...filesOf(asset).files.map((file): Files[number] => [`${id}/${file}`, join(dirname(path), file)]),
  ];
}

/** A workflow may use any file beside it by its path. */
function besideWorkflows(assets: Asset[]): Files {
  const native = assets.filter(({ type, id, path }) => /workflow|task/.test(type) && path.endsWith(id + extname(path)));
  // GitHub's workflows among them are packed as knowledge.
  const asText = new Set(assets.flatMap(({ type, path }) => (type === "knowledge" ? path : [])));
  return [...new Map(native.map(({ id, path }) => [dirname(path), dirname(id)]))]
    .flatMap(([path, name]) => filesUnder(path, name))
    .filter(([, path]) => !asText.has(path));
}

export function filesToPack(assets: Asset[], root: string): { files: Map<string, string>; leftOut: string[] } {
  const open = assets.filter(({ type }) => !isPrivate(type));
  const licences = entriesOf(root).filter((entry) => entry.isFile() && /^(licen[cs]e|notice)\b/i.test(entry.name));
  const files: Files = [
    ...licences.map(({ name }): Files[number] => [name, join(root, name)]),
    ...besideWorkflows(open),
    ...open.flatMap(packedAs),
  ];
  const top = resolved(root);
  // A link is packed as the file that it leads to, so that file's path is checked too.
  const isOpen = ([name, path]: Files[number]): boolean =>
    !holdsSecrets(name) && !holdsSecrets(relative(top, resolved(path)));
  const sorted = [...new Map(files)].sort(([a], [b]) => (a < b ? -1 : 1));
  const leftOut = [
    ...assets.filter(({ type }) => isPrivate(type)).map(({ id }) => id),
    ...open.flatMap((asset) => filesOf(asset).leftOut.map((file) => `${asset.id}/${file}`)),
    ...sorted.filter((file) => !isOpen(file)).map(([name]) => name),
  ];
  return { files: new Map(sorted.filter(isOpen)), leftOut };
}

function entryOf(name: string, content: Buffer, mode: number): Buffer[] {
  const path = `package/${name}`;
  const header = new Header({ path, mode, size: content.length, type: "File", mtime: PACKED_AT, uid: 0, gid: 0 });
  const block = Buffer.alloc(BLOCK);
  const isLong = header.encode(block);
  return [...(isLong ? [new Pax({ path }).encode()] : []), block, content, Buffer.alloc(-content.length & (BLOCK - 1))];
}

/** Returns the files as a gzipped tar archive. */
export function archiveOf(files: Map<string, string>): Buffer {
  const sizes = [...files.values()].reduce((sum, path) => sum + (statOf(path)?.size ?? 0) + 2 * BLOCK, 0);
  if (sizes > MAX_BUNDLE_BYTES || files.size > MAX_BUNDLE_ENTRIES) throw tooLarge();
  const entries = [...files].flatMap(([name, path]) =>
    entryOf(name, readFileSync(path), (statOf(path)?.mode ?? 0) & 0o100 ? 0o755 : 0o644),
  );
  return gzipSync(Buffer.concat([...entries, Buffer.alloc(2 * BLOCK)]));
}

/** Returns whether `archiveOf` made this file, as the date of its first entry tells. */
export function wasPacked(path: string): boolean {
  const entries: ReadEntry[] = [];
  orUndefined(() => {
    const start = gunzipSync(readFileSync(path).subarray(0, 8 * BLOCK), { finishFlush: constants.Z_SYNC_FLUSH });
    new Parser({ brotli: false, zstd: false, onReadEntry: (entry) => entries.push(entry) }).write(start);
  });
  return entries[0]?.mtime?.getTime() === PACKED_AT.getTime() && entries[0].path.startsWith("package/");
}
