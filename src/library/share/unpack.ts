import { mkdirSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import { gunzipSync } from "node:zlib";
import { Parser, type ReadEntry } from "tar";
import { messageOf, PawlError } from "../../base/errors.ts";
import { quote } from "../../plan/words.ts";
import { isWithin, realPathOf } from "../disk.ts";
import { AGENT_FOLDERS, isSkillFile, promptFolderOf } from "../layouts.ts";
import { isFolder } from "../refs.ts";
import { MAX_BUNDLE_BYTES, MAX_BUNDLE_ENTRIES, tooLarge } from "./limits.ts";

interface Entry {
  parts: string[];
  mode: number;
  chunks: Buffer[];
  /** The target, if the entry is a symbolic link. */
  target?: string | undefined;
}

/**
 * A `.git` folder is left out because it can name programs for git to run. The other names are what macOS adds to an
 * archive.
 */
const LEFT_OUT = /^(\.git$|\._|__MACOSX$|\.DS_Store$)/i;
const FILE_TYPES = ["File", "OldFile", "ContiguousFile"];

function unsafe(path: string, why: string): PawlError {
  return new PawlError("BUNDLE_UNSAFE", `The bundle's entry ${quote(path)} ${why}`, {
    hint: "Nothing was installed. Ask the bundle's author to fix it.",
  });
}

function partsOf(path: string): string[] {
  const parts = path.split("/").filter((part) => part !== "" && part !== ".");
  if (isAbsolute(path) || parts.includes("..")) throw unsafe(path, "lies outside the bundle");
  return parts;
}

function readEntries(archive: Buffer): Entry[] {
  const entries = new Map<string, Entry>();
  let [bytes, seen] = [0, 0];
  const take = (read: ReadEntry): void => {
    const { path, type, mode = 0, linkpath = "" } = read;
    const parts = partsOf(path);
    // A hard link becomes a copy.
    const linked = type === "Link" ? entries.get(partsOf(linkpath).join("/")) : undefined;
    const chunks = linked?.chunks ?? [];
    bytes += chunks.reduce((sum, chunk) => sum + chunk.length, read.size);
    if (++seen > MAX_BUNDLE_ENTRIES || bytes > MAX_BUNDLE_BYTES) throw tooLarge();
    read.on("data", (chunk) => chunks.push(chunk));
    if (type === "Directory" || parts.some((part) => LEFT_OUT.test(part))) return;
    if (!linked && type !== "SymbolicLink" && !FILE_TYPES.includes(type))
      throw unsafe(path, "is not a file, a folder or a link");
    entries.set(parts.join("/"), { parts, mode, chunks, target: type === "SymbolicLink" ? linkpath : linked?.target });
  };
  const refuse = (error: unknown): never => {
    throw error;
  };
  try {
    const isZipped = archive[0] === 0x1f && archive[1] === 0x8b;
    const tar = isZipped ? gunzipSync(archive, { maxOutputLength: MAX_BUNDLE_BYTES }) : archive;
    new Parser({ strict: true, brotli: false, zstd: false, onReadEntry: take }).on("error", refuse).end(tar);
  } catch (error) {
    if (error instanceof PawlError) throw error;
    if ((error as NodeJS.ErrnoException).code === "ERR_BUFFER_TOO_LARGE") throw tooLarge();
    throw new PawlError("SOURCE_INVALID", `The file is not a complete tar archive: ${messageOf(error)}`, {
      hint: "Make one with: pawl pack",
    });
  }
  return [...entries.values()];
}

/** Removes the single folder in which most archives wrap their files, unless its name has a meaning in a bundle. */
function unwrapped(entries: Entry[]): Entry[] {
  const top = entries[0]?.parts[0] ?? "";
  if (!entries.every(({ parts }) => parts.length > 1 && parts[0] === top)) return entries;
  const isSkill = top !== "package" && entries.some(({ parts }) => isSkillFile(parts[1] as string));
  if (isSkill || isFolder(top) || AGENT_FOLDERS.has(top) || promptFolderOf(top, false)) return entries;
  return entries.map((entry) => ({ ...entry, parts: entry.parts.slice(1) }));
}

/**
 * Checks the links once all are in place, since one may lead through another. Each is then rewritten to point directly
 * at its final target.
 */
function checkLinks(links: { path: string; target: string }[], top: string): void {
  const ends = links.map(({ path, target }) => {
    const end = realPathOf(path);
    if (isAbsolute(target) || !isWithin(end ?? resolve(dirname(path), target), top)) {
      throw unsafe(relative(top, path), "is a link that leads outside the bundle");
    }
    return { path, end };
  });
  for (const { path, end } of ends) {
    rmSync(path);
    if (end) symlinkSync(relative(dirname(path), end) || ".", path);
  }
}

/** Writes an archive into a new folder. Every folder and file is made before any link, so none is written through one. */
export function unpack(archive: Buffer, folder: string): void {
  mkdirSync(folder);
  const top = realpathSync.native(folder);
  const entries = unwrapped(readEntries(archive)).map((entry) => ({ ...entry, path: join(top, ...entry.parts) }));
  const links = entries.flatMap(({ path, target }) => (target === undefined ? [] : [{ path, target }]));
  try {
    for (const { path, mode, chunks, target } of entries) {
      mkdirSync(dirname(path), { recursive: true });
      if (target === undefined) writeFileSync(path, Buffer.concat(chunks), { mode: mode & 0o100 ? 0o755 : 0o644 });
    }
    for (const { path, target } of links) symlinkSync(target, path);
  } catch (error) {
    const { code = "", path = "", dest = path } = error as NodeJS.ErrnoException & { dest?: string };
    if (!["EEXIST", "ENOTDIR", "EISDIR"].includes(code)) throw error;
    throw unsafe(relative(top, dest), "is both a folder and a file or link");
  }
  checkLinks(links, top);
}
