// Reads and writes the files of an artifacts folder. Units can write anything there, so links are never followed.
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { replaceFile } from "../../base/files.ts";
import { sha256 } from "../../base/json.ts";

/** What is at a path. `content` is the hash of a file's bytes. */
export type Entry = { content: string; mode: number } | { link: string } | { isFolder: true };

/** A file newer than this may change again without its `lstat` changing. Some file systems keep only whole seconds. */
const SETTLED_MS = { fine: 50, coarse: 2000 };
/** A file up to this size is read at once, which is many times faster than a stream. */
const SMALL_BYTES = 1024 * 1024;
const READ_FLAGS = fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK;

export function isSameEntry(a: Entry | null, b: Entry | null): boolean {
  return a === b || JSON.stringify(a) === JSON.stringify(b);
}

/** Lists everything below a folder, parents first. Entries that vanish or cannot be read are left out. */
export function* walk(top: string, below = ""): Generator<[path: string, stats: fs.Stats]> {
  let names: string[] = [];
  try {
    names = fs.readdirSync(join(top, below));
  } catch (error) {
    if (!isUnreadable(error)) throw error;
  }
  for (const name of names.sort()) {
    const path = join(below, name);
    const stats = fs.lstatSync(join(top, path), { throwIfNoEntry: false });
    if (stats) yield [path, stats];
    if (stats?.isDirectory()) yield* walk(top, path);
  }
}

/** Reads a file that `walk` listed. Returns undefined if the path now leads to another file, as through a new link. */
export function readListed(top: string, path: string, listed: fs.Stats): Buffer | undefined {
  const descriptor = fs.openSync(join(top, path), READ_FLAGS);
  try {
    const { dev, ino } = fs.fstatSync(descriptor);
    return dev === listed.dev && ino === listed.ino ? fs.readFileSync(descriptor) : undefined;
  } finally {
    fs.closeSync(descriptor);
  }
}

function isUnreadable(error: unknown): boolean {
  return ["ENOENT", "ENOTDIR", "ELOOP", "EACCES", "EINVAL"].includes((error as NodeJS.ErrnoException).code ?? "");
}

/** Lists a folder, and copies the content of each file to the `saved` folder under its hash. */
export class Scanner {
  readonly #folder: string;
  readonly #saved: string;
  readonly #settled = new Map<string, { status: string; entry: Entry }>();

  constructor(folder: string, saved: string) {
    this.#folder = folder;
    this.#saved = saved;
  }

  async scan(): Promise<Map<string, Entry>> {
    const entries = new Map<string, Entry>();
    for (const [path, stats] of walk(this.#folder)) {
      const entry = await this.#read(path, stats).catch((error) => {
        if (!isUnreadable(error)) throw error;
      });
      if (entry) entries.set(path, entry);
    }
    return entries;
  }

  async #read(path: string, stats: fs.Stats): Promise<Entry | undefined> {
    if (stats.isDirectory()) return { isFolder: true };
    if (stats.isSymbolicLink()) return { link: fs.readlinkSync(join(this.#folder, path)) };
    if (!stats.isFile()) return undefined;
    const status = `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
    const known = this.#settled.get(path);
    if (known?.status === status) return known.entry;
    const file = join(this.#folder, path);
    fs.mkdirSync(this.#saved, { recursive: true, mode: 0o700 });
    const isSettled = Date.now() - stats.ctimeMs > SETTLED_MS[stats.ctimeMs % 1000 === 0 ? "coarse" : "fine"];
    const entry = {
      content: await (stats.size > SMALL_BYTES ? this.#saveLarge(file) : this.#saveSmall(file)),
      mode: stats.mode & 0o777,
    };
    if (isSettled) this.#settled.set(path, { status, entry });
    return entry;
  }

  async #saveSmall(file: string): Promise<string> {
    const descriptor = fs.openSync(file, READ_FLAGS);
    try {
      const bytes = fs.readFileSync(descriptor);
      const content = sha256(bytes);
      if (!fs.existsSync(join(this.#saved, content))) replaceFile(join(this.#saved, content), bytes, { mode: 0o600 });
      return content;
    } finally {
      fs.closeSync(descriptor);
    }
  }

  /** Hashes the bytes as they are copied, so that the name matches the copy even if the file is being written. */
  async #saveLarge(file: string): Promise<string> {
    const hash = createHash("sha256");
    const source = await fs.promises.open(file, READ_FLAGS);
    const partial = join(this.#saved, `partial-${process.pid}`);
    const bytes = source.createReadStream().on("data", (chunk) => hash.update(chunk));
    await pipeline(bytes, fs.createWriteStream(partial, { mode: 0o600 }));
    const content = hash.digest("hex");
    fs.renameSync(partial, join(this.#saved, content));
    return content;
  }
}

/** Writes an entry at a path, or removes the path if the entry is null. Returns false if a parent is not a folder. */
export function put(folder: string, path: string, entry: Entry | null, saved: string): boolean {
  const target = join(folder, path);
  for (let above = dirname(path); above !== "."; above = dirname(above))
    if (fs.lstatSync(join(folder, above), { throwIfNoEntry: false })?.isDirectory() === false) return false;
  if (entry && "isFolder" in entry && fs.lstatSync(target, { throwIfNoEntry: false })?.isDirectory()) return true;
  fs.rmSync(target, { recursive: true, force: true });
  if (!entry) return true;
  fs.mkdirSync("isFolder" in entry ? target : dirname(target), { recursive: true });
  if ("link" in entry) fs.symlinkSync(entry.link, target);
  if ("content" in entry) {
    fs.copyFileSync(join(saved, entry.content), target, fs.constants.COPYFILE_FICLONE);
    fs.chmodSync(target, entry.mode);
  }
  return true;
}
