// Takes the user's folder from one tree to another, a whole file at a time, and only where nobody else has written.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { ABSENT, bytesOf, DRAFT, filesIn, flush, makePrivate, parentsOf, pathOf, stampOf, statOf } from "../disk.ts";
import { gitFields, type Place } from "../git/run.ts";
import type { Sealing } from "./sealing.ts";
import { type Change, type Entry, Index, LINK, SUBMODULE } from "./trees.ts";

/** A change, and how its file stood when it was looked at. */
export interface Sighting extends Change {
  side: "from" | "to" | "neither";
  stamp: string;
}

export class Writer {
  readonly #place: Place;
  readonly #top: string;
  readonly #scratch: string;
  readonly #prefix: string;
  readonly #sealing: Sealing;
  readonly #privates: string[];

  /** `prefix` leads to the run's own folder, which stays even if it is emptied. */
  constructor(top: Place, prefix: string, scratch: string, sealing: Sealing, privates: string[] = []) {
    this.#sealing = sealing;
    this.#privates = privates;
    this.#place = top;
    this.#top = top.cwd;
    this.#prefix = bytesOf(prefix);
    this.#scratch = scratch;
  }

  /** Reads each file that differs between the trees. Git's own notes on them are not trusted, nor its ignoring them. */
  async survey(from: string, to: string): Promise<Sighting[]> {
    const all = await this.#sealing.changesBetween(this.#place, from, to);
    const changes = all.filter((change) => change.from?.mode !== SUBMODULE && change.to?.mode !== SUBMODULE);
    for (const { name } of changes) this.#dropDraft(name);
    const stamps = new Map(changes.map(({ name }) => [name, this.#stampOf(name)]));
    const present = [...stamps.keys()].filter((name) => stamps.get(name) !== ABSENT);
    const found = await Index.use(this.#place, this.#scratch, { tree: from }, async (index) => {
      await this.#sealing.openNames(index);
      await index.update(["--add", "--replace", "--info-only"], present);
      return index.entries();
    });
    for (const change of changes) {
      if (stamps.get(change.name) === ABSENT) found.delete(change.name);
      else await this.#recognize(change, found);
    }
    const isAsBefore = ({ name, from }: Change): boolean => {
      const now = found.get(name);
      return now?.id === from?.id && now?.mode === from?.mode;
    };
    const going = new Set(changes.flatMap((change) => (!change.to && isAsBefore(change) ? [change.name] : [])));
    const sightings: Sighting[] = [];
    for (const change of changes) {
      const { name } = change;
      const now = found.get(name);
      const isFrom = isAsBefore(change) && (now !== undefined || !(await this.#isBarred(name, going)));
      const side = isFrom ? "from" : now?.id === change.to?.id ? "to" : "neither";
      sightings.push({ ...change, side, stamp: stamps.get(name) as string });
    }
    return sightings;
  }

  /**
   * Makes the changes that are not yet made. If the user has written one of the files, it takes back all the others
   * instead, and gives the names of the user's.
   */
  async allOrNothing(from: string, to: string, seen?: Sighting[]): Promise<string[] | undefined> {
    const pending = (sightings: Sighting[]): Sighting[] => sightings.filter(({ side }) => side === "from");
    const forward = seen ?? (await this.survey(from, to));
    if (forward.every(({ side }) => side !== "neither") && (await this.#write(pending(forward), to))) return undefined;
    let back: Sighting[];
    do back = await this.survey(to, from);
    while (!(await this.#write(pending(back), from)));
    return back.flatMap(({ name, side }) => (side === "neither" ? [name] : []));
  }

  /** A file that holds a secret counts as the side of the change that holds the same, sealed. */
  async #recognize({ name, from, to }: Change, found: Map<string, Entry>): Promise<void> {
    const now = found.get(name);
    if (!now || now.id === from?.id) return;
    for (const side of [from, to]) {
      if (!side || (await this.#sealing.openedId(this.#place, name, side)) !== now.id) continue;
      found.set(name, { ...now, id: side.id });
      return;
    }
  }

  /** Makes the changes that lead to the tree. False when it stopped at a file that was written since the survey. */
  #write(sightings: Sighting[], to: string): Promise<boolean> {
    const written = sightings.filter((each) => each.to);
    return Index.use(this.#place, this.#scratch, { tree: to }, async (index) => {
      const { place, scratch } = index;
      await this.#sealing.openNames(index);
      // Git makes the files, so that line ends and filters are as in a checkout.
      const made = join(scratch, "files");
      const names = written.map(({ name }) => name);
      await gitFields(place, ["checkout-index", `--prefix=${made}/`, "-z", "--stdin"], names);
      makePrivate(made, this.#privates);
      this.#sealing.openFiles(made, names);
      for (const sighting of sightings) if (!sighting.to && !this.#delete(sighting)) return false;
      for (const sighting of written) {
        if (!(await this.#replace(sighting, pathOf(made, sighting.name)))) return false;
        await nextTurn();
      }
      const folders = new Set(sightings.flatMap(({ name }) => ["", ...parentsOf(name)]));
      for (const folder of folders) if (statOf(this.#top, folder)?.isDirectory()) flush(pathOf(this.#top, folder));
      return true;
    });
  }

  #delete({ name, stamp }: Sighting): boolean {
    if (this.#stampOf(name) !== stamp) return false;
    fs.unlinkSync(pathOf(this.#top, name));
    for (const folder of parentsOf(name).reverse()) {
      if (this.#prefix.startsWith(`${folder}/`) || fs.readdirSync(pathOf(this.#top, folder)).length > 0) break;
      fs.rmdirSync(pathOf(this.#top, folder));
    }
    return true;
  }

  async #replace({ name, from, to, stamp }: Sighting, made: Buffer): Promise<boolean> {
    if (await this.#isBarred(name, new Set())) return false;
    const [path, draft] = [pathOf(this.#top, name), pathOf(this.#top, join(dirname(name), DRAFT))];
    const old = statOf(this.#top, name);
    if (old?.isDirectory()) fs.rmSync(path, { recursive: true });
    fs.mkdirSync(pathOf(this.#top, dirname(name)), { recursive: true });
    if (fs.lstatSync(made).isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(made, "buffer"), draft);
    else {
      fs.copyFileSync(made, draft, fs.constants.COPYFILE_EXCL);
      if (old?.isFile() && to?.mode !== LINK) fs.chmodSync(draft, permissions(Number(old.mode), from, to));
      flush(draft);
    }
    const isUntouched = this.#stampOf(name) === stamp;
    if (isUntouched) fs.renameSync(draft, path);
    else fs.unlinkSync(draft);
    return isUntouched;
  }

  #dropDraft(name: string): void {
    const draft = join(dirname(name), DRAFT);
    if (this.#stampOf(draft) !== ABSENT) fs.unlinkSync(pathOf(this.#top, draft));
  }

  /** A file or a link that stands where the name needs a folder. */
  #blocker(name: string): string | undefined {
    return parentsOf(name).find((folder) => stampOf(this.#top, folder) !== ABSENT);
  }

  /** What lies behind a link is not in the folder. */
  #stampOf(name: string): string {
    return this.#blocker(name) === undefined ? stampOf(this.#top, name) : ABSENT;
  }

  /** Whether a file that is not going stands in the way of a new one. */
  async #isBarred(name: string, going: Set<string>): Promise<boolean> {
    const blocker = this.#blocker(name);
    if (blocker !== undefined) return !going.has(blocker);
    const isFolder = statOf(this.#top, name)?.isDirectory();
    return isFolder === true && (await filesIn(this.#top, name)).some((file) => !going.has(file));
  }
}

/** Git knows only whether a file can be executed, so the rest stays as the user had it. */
function permissions(old: number, from: Entry | undefined, to: Entry | undefined): number {
  if (from?.mode === to?.mode) return old & 0o7777;
  return (old & 0o666) | (to?.mode === "100755" ? (old & 0o444) >> 2 : 0);
}
