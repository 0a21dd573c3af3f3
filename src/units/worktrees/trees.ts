// Git's trees and commits, made in an index of Pawl's own so that no other is ever written.
import { mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { statOf } from "../disk.ts";
import { copyIndex, git, gitFields, type Place } from "../git/run.ts";

export const SUBMODULE = "160000";
export const LINK = "120000";
const NO_FILE = "000000";

/** A file as a tree holds it. */
export interface Entry {
  mode: string;
  id: string;
}

export interface Change {
  name: string;
  from: Entry | undefined;
  to: Entry | undefined;
}

/** Puts some files into an index in a form of its own, and gives their names. */
export interface Stager {
  stage(index: Index, written: string[], isPassedOver: (name: string) => boolean, since?: string): Promise<Set<string>>;
}

/** For a command that prints one id. */
export async function gitId(place: Place, ...args: string[]): Promise<string> {
  return (await git(place, ...args)).trim();
}

/** Empty when there is no commit yet. */
export function headOf(place: Place): Promise<string> {
  return gitId(place, "rev-parse", "--quiet", "--verify", "HEAD^{commit}");
}

export function commit(place: Place, tree: string, parents: string[], message: string): Promise<string> {
  const own = [...new Set(parents)].filter(Boolean).flatMap((parent) => ["-p", parent]);
  return gitId(place, "commit-tree", "--no-gpg-sign", ...own, "-m", message, tree);
}

export async function changesBetween(place: Place, from: string, to: string): Promise<Change[]> {
  const fields = await gitFields(place, ["diff-tree", "-r", "-z", "--raw", "--ignore-submodules=none", from, to]);
  const entry = (mode = NO_FILE, id = ""): Entry | undefined => (mode === NO_FILE ? undefined : { mode, id });
  return fields.flatMap((field, index) => {
    if (index % 2 === 1) return [];
    const [fromMode, toMode, fromId, toId] = field.slice(1).split(" ");
    return { name: fields[index + 1] as string, from: entry(fromMode, fromId), to: entry(toMode, toId) };
  });
}

/** An index that lasts as long as one piece of work. */
export class Index {
  readonly place: Place;
  /** For other files that are to go with it. */
  readonly scratch: string;
  readonly file: string;

  private constructor({ cwd, env }: Place, scratch: string) {
    this.file = join(scratch, "index");
    this.place = { cwd, env: { ...env, GIT_INDEX_FILE: this.file } };
    this.scratch = scratch;
  }

  /** `top` is the top of a checkout, and the index is kept under `folder`. It starts as a copy of a file, or as a tree. */
  static async use<T>(
    top: Place,
    folder: string,
    start: { file: string } | { tree: string },
    work: (index: Index) => Promise<T>,
  ): Promise<T> {
    const index = new Index(top, await mkdtemp(join(folder, "index-")));
    try {
      if ("file" in start) await copyIndex(start.file, index.file);
      else await git(index.place, "read-tree", start.tree);
      return await work(index);
    } finally {
      await rm(index.scratch, { recursive: true, force: true });
    }
  }

  /** `tag` is `H` unless git has been told not to look at the file. */
  async entries(): Promise<Map<string, Entry & { tag: string }>> {
    const fields = await gitFields(this.place, ["ls-files", "-z", "-v", "--stage"]);
    return new Map(
      fields.map((field) => {
        const [tag = "", mode = "", id = ""] = field.split(" ", 3);
        return [field.slice(field.indexOf("\t") + 1), { tag, mode, id }];
      }),
    );
  }

  /** Makes git look again at files marked `assume-unchanged` or `skip-worktree`, and gives all entries. */
  async unmask(): Promise<Map<string, Entry>> {
    const entries = await this.entries();
    const isMasked = (name: string, tag: string): boolean =>
      tag === "h" || (/s/i.test(tag) && statOf(this.place.cwd, name) !== undefined);
    await this.put([...entries].filter(([name, { tag }]) => isMasked(name, tag)));
    return entries;
  }

  /** The files that differ from the index, and those that are new and not ignored. A repository inside ends in `/`. */
  async differences(): Promise<{ deleted: string[]; written: string[] }> {
    const [fields, others] = await Promise.all([
      gitFields(this.place, ["diff-files", "-z", "--name-status", "--ignore-submodules=none"]),
      gitFields(this.place, ["ls-files", "-z", "--others", "--exclude-standard"]),
    ]);
    const named = (deleted: boolean): string[] =>
      fields.filter((_, index) => index % 2 === 1 && (fields[index - 1] === "D") === deleted);
    return { deleted: named(true), written: [...named(false), ...others] };
  }

  /** Takes in the files as they stand, without reading those that it is to pass over. Gives all that differed. */
  async addAll(isPassedOver: (name: string) => boolean, sealing: Stager, since?: string): Promise<string[]> {
    const { deleted, written } = await this.differences();
    await this.remove(deleted.filter((name) => !isPassedOver(name)));
    const sealed = await sealing.stage(this, written, isPassedOver, since);
    await this.update(
      ["--add", "--remove", "--replace"],
      written.filter((name) => !name.endsWith("/") && !isPassedOver(name) && !sealed.has(name)),
    );
    return written;
  }

  remove(names: string[]): Promise<void> {
    return this.update(["--force-remove"], names);
  }

  async put(entries: [name: string, entry: Entry][]): Promise<void> {
    const lines = entries.map(([name, { mode, id }]) => `${mode} ${id}\t${name}`);
    if (lines.length > 0) await gitFields(this.place, ["update-index", "-z", "--index-info"], lines);
  }

  /** Puts a blob in the place of a file or a link. */
  stageAs(name: string, id: string): Promise<void> {
    const stats = statOf(this.place.cwd, name);
    const mode = stats?.isSymbolicLink() ? LINK : Number(stats?.mode) & 0o100 ? "100755" : "100644";
    return this.put([[name, { mode, id }]]);
  }

  async rename(entries: Map<string, Entry>, nameOf: (name: string, at: number) => string): Promise<void> {
    const moves = [...entries].flatMap(([name, entry], at) => {
      const to = nameOf(name, at);
      return to === name ? [] : [{ name, to, entry }];
    });
    await this.remove(moves.map(({ name }) => name));
    await this.put(moves.map(({ to, entry }) => [to, entry]));
  }

  undo(changes: Change[]): Promise<void> {
    return this.put(changes.map(({ name, from, to }) => [name, from ?? { mode: NO_FILE, id: (to as Entry).id }]));
  }

  async update(options: string[], names: string[]): Promise<void> {
    if (names.length > 0) await gitFields(this.place, ["update-index", ...options, "-z", "--stdin"], names);
  }

  writeTree(): Promise<string> {
    return gitId(this.place, "write-tree");
  }
}
