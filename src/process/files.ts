import { existsSync, linkSync, mkdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { replaceFile } from "../base/files.ts";
import { sha256 } from "../base/json.ts";

/** Names one attempt of a unit, and so its files. */
export interface AttemptKey {
  runId: string;
  name: string;
  attempt: number;
}

export const SPOOL_SUFFIX = ".spool";
const MIN_SHARED_LENGTH = 16_384;
const MAX_COPIES = 1000;

/** Returns an id for the unit that is safe as a file name, even on a case-insensitive file system. */
export function unitId({ runId, name }: Pick<AttemptKey, "runId" | "name">): string {
  const words = name.slice(0, 48).match(/\w+/g) ?? [];
  return [...words, sha256(`${runId}\n${name}`).slice(0, 20)].join("-");
}

/**
 * Returns a function that gives the spool of an attempt's nth start. An attempt starts again when a start is aborted or
 * lost.
 */
export function spoolsOf(runFolder: string, key: AttemptKey): (start: number) => string {
  const stem = `${runFolder}/${unitId(key)}.${key.attempt}`;
  return (start) => `${stem}.${start}${SPOOL_SUFFIX}`;
}

/** The spool of the attempt's latest start, which does not exist before its first. */
export function latestSpool(runFolder: string, key: AttemptKey): string {
  const spools = spoolsOf(runFolder, key);
  let start = 0;
  while (existsSync(spools(start + 1))) start++;
  return spools(start);
}

function holds(path: string, text: string): boolean {
  try {
    return readFileSync(path, "utf8") === text;
  } catch {
    return false;
  }
}

/** Creates a hard link, and returns false if that fails, as it does on some file systems. */
function link(existing: string, path: string): boolean {
  try {
    linkSync(existing, path);
    return true;
  } catch {
    return false;
  }
}

/** The folder of each run's files. */
export class RunFolders {
  readonly root: string;
  #last: { runId: string; folder: string } | undefined;
  /** Caches the last kept file, because consecutive steps are often given the same context. */
  #lastKept: { runId: string; name: string; text: string; path: string } | undefined;
  /** By file name, the latest copy of each long text. The children of a map are often all given the same one. */
  readonly #copies = new Map<string, string>();

  constructor(root: string) {
    this.root = root;
  }

  /**
   * Returns the run's folder, and creates it if needed. Links are resolved, so that all processes agree on a spool's
   * path.
   */
  of(runId: string): string {
    if (this.#last?.runId !== runId || !existsSync(this.#last.folder)) {
      const folder = join(this.root, runId);
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      this.#last = { runId, folder: realpathSync.native(folder) };
    }
    return this.#last.folder;
  }

  /**
   * Empties the folder if it belongs to an earlier run with the same id, so that old spools are not taken for results.
   * That happens when an idempotency key is reused after its run was removed, and the folder remained on some machine.
   */
  claim(runId: string, createdAt: number): void {
    const file = join(this.root, runId, "created");
    const known = existsSync(file) ? Number(readFileSync(file, "utf8")) : undefined;
    if (known === createdAt) return;
    if (known) rmSync(dirname(file), { recursive: true, force: true });
    replaceFile(join(this.of(runId), "created"), String(createdAt), { mode: 0o600, flush: true });
  }

  /**
   * Writes the text to a file and returns its path. The name has the text's hash, so the file never changes under a
   * live process.
   */
  keep(runId: string, name: string, text: string, mode: number): string {
    const last = this.#lastKept;
    if (last?.runId === runId && last.name === name && last.text === text && holds(last.path, text)) return last.path;
    const path = `${this.of(runId)}/${sha256(text).slice(0, 20)}-${basename(name)}`;
    if (!holds(path, text)) this.#write(path, text, mode);
    this.#lastKept = { runId, name, text, path };
    return path;
  }

  #write(path: string, text: string, mode: number): void {
    const copy = this.#copies.get(basename(path));
    if (!copy || !holds(copy, text) || !link(copy, path)) replaceFile(path, text, { mode });
    if (this.#copies.size >= MAX_COPIES) this.#copies.clear();
    if (text.length >= MIN_SHARED_LENGTH) this.#copies.set(basename(path), path);
  }
}
