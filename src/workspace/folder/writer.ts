// Changes the files of a folder, one whole file at a time, and only if the file is exactly what the change expects. The
// expected content is always in the store, so unsaved bytes are never overwritten or deleted.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { ABSENT, filesIn, flush, lstatOf, parentsOf, pathOf, stampOf, TEMP_FILE } from "../disk.ts";
import type { Objects } from "../store/objects.ts";
import { type Change, type Entry, isSameEntry, reversed } from "../store/trees.ts";
import { createEntry, readEntry } from "./files.ts";

/** A change, with the state in which its file was found. */
interface InspectedChange extends Change {
  side: "from" | "to" | "neither";
  stamp: string;
}

export class Writer {
  readonly #top: string;
  readonly #objects: Objects;
  readonly #keptFolders: Set<string>;

  /** The folders in `staying` are not removed when they lose their last file. */
  constructor(top: string, objects: Objects, keptFolders: string[] = []) {
    this.#top = top;
    this.#objects = objects;
    this.#keptFolders = new Set(keptFolders);
  }

  /**
   * Applies the changes that are not yet applied. If someone else has written any of the files, it rolls back all the
   * others instead and returns the names of the written ones.
   */
  async allOrNothing(changes: Change[]): Promise<string[] | undefined> {
    const forward = await this.#inspect(changes);
    const unexpected = (inspected: InspectedChange[]): string[] =>
      inspected.flatMap(({ name, side }) => (side === "neither" ? [name] : []));
    if (unexpected(forward).length === 0 && (await this.#write(forward))) return undefined;
    return [...new Set([...unexpected(forward), ...unexpected(await this.rollBack(changes))])];
  }

  async rollBack(changes: Change[]): Promise<InspectedChange[]> {
    let back: InspectedChange[];
    do back = await this.#inspect(reversed(changes));
    while (!(await this.#write(back)));
    return back;
  }

  /**
   * Removes the `removed` folders if they are empty, and creates the `made` ones. A blocked path is skipped, since no
   * content is lost.
   */
  updateEmptyFolders(removed: string[], made: string[]): void {
    for (const folder of removed) if (this.#blocker(folder) === undefined) this.#prune([...parentsOf(folder), folder]);
    for (const folder of made)
      if (this.#blocker(`${folder}/`) === undefined) fs.mkdirSync(pathOf(this.#top, folder), { recursive: true });
  }

  async #inspect(changes: Change[]): Promise<InspectedChange[]> {
    for (const folder of new Set(changes.map(({ name }) => dirname(name)))) this.#removeTempFile(folder);
    const found = changes.map((change) => ({
      change,
      stamp: this.#stampOf(change.name),
      now: this.#read(change.name),
    }));
    const deleted = new Set(
      found.flatMap(({ change, now }) => (!change.to && isSameEntry(now, change.from) ? [change.name] : [])),
    );
    const inspected: InspectedChange[] = [];
    for (const { change, stamp, now } of found) {
      const isFrom =
        isSameEntry(now, change.from) && (now !== undefined || !(await this.#isBlocked(change.name, deleted)));
      inspected.push({ ...change, stamp, side: isFrom ? "from" : isSameEntry(now, change.to) ? "to" : "neither" });
    }
    return inspected;
  }

  #read(name: string): Entry | undefined {
    const stats = this.#stampOf(name) === ABSENT ? undefined : lstatOf(this.#top, name);
    if (!stats) return undefined;
    // A pipe or device cannot be read, so it gets an entry that matches neither side of any change.
    return stats.isFile() || stats.isSymbolicLink() ? readEntry(pathOf(this.#top, name), stats) : { mode: 0, id: "" };
  }

  /** Returns false if it stopped at a file that was written after it was inspected. */
  async #write(inspected: InspectedChange[]): Promise<boolean> {
    const due = inspected.filter(({ side }) => side === "from");
    for (const each of due) if (!each.to && !this.#delete(each)) return false;
    for (const each of due) {
      if (each.to && !(await this.#replace(each, each.to))) return false;
      await yieldToEventLoop();
    }
    const folders = new Set(due.flatMap(({ name }) => ["", ...parentsOf(name)]));
    for (const folder of folders) if (lstatOf(this.#top, folder)?.isDirectory()) flush(pathOf(this.#top, folder));
    return true;
  }

  #delete({ name, stamp }: InspectedChange): boolean {
    if (this.#stampOf(name) !== stamp) return false;
    fs.unlinkSync(pathOf(this.#top, name));
    this.#prune(parentsOf(name));
    return true;
  }

  /** Removes folders from the innermost outward, for as long as they are empty. */
  #prune(folders: string[]): void {
    for (const folder of folders.toReversed()) {
      const path = pathOf(this.#top, folder);
      if (
        this.#keptFolders.has(folder) ||
        !lstatOf(this.#top, folder)?.isDirectory() ||
        fs.readdirSync(path).length > 0
      )
        return;
      fs.rmdirSync(path);
    }
  }

  async #replace({ name, stamp }: InspectedChange, to: Entry): Promise<boolean> {
    if (await this.#isBlocked(name, new Set())) return false;
    const [path, temp] = [pathOf(this.#top, name), pathOf(this.#top, join(dirname(name), TEMP_FILE))];
    if (lstatOf(this.#top, name)?.isDirectory()) fs.rmSync(path, { recursive: true });
    fs.mkdirSync(pathOf(this.#top, dirname(name)), { recursive: true });
    createEntry(temp, to, this.#objects, true);
    const isUntouched = this.#stampOf(name) === stamp;
    if (isUntouched) fs.renameSync(temp, path);
    else fs.unlinkSync(temp);
    return isUntouched;
  }

  #removeTempFile(folder: string): void {
    const temp = join(folder, TEMP_FILE);
    if (this.#stampOf(temp) !== ABSENT) fs.unlinkSync(pathOf(this.#top, temp));
  }

  /** Returns a file or link that is where one of the name's parent folders should be. */
  #blocker(name: string): string | undefined {
    return parentsOf(name).find((folder) => stampOf(this.#top, folder) !== ABSENT);
  }

  /** A file behind a symbolic link is outside the folder, so it counts as absent. */
  #stampOf(name: string): string {
    return this.#blocker(name) === undefined ? stampOf(this.#top, name) : ABSENT;
  }

  /** Whether a new file is blocked by an existing file that is not about to be deleted. */
  async #isBlocked(name: string, deleted: Set<string>): Promise<boolean> {
    const blocker = this.#blocker(name);
    if (blocker !== undefined) return !deleted.has(blocker);
    const isFolder = lstatOf(this.#top, name)?.isDirectory();
    return isFolder === true && (await filesIn(this.#top, name)).some((file) => !deleted.has(file));
  }
}
