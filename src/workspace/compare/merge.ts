// A three-way merge of exact bytes and modes. Git is asked only about the files that both sides have changed.
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { gitBytes, gitFields } from "../git/run.ts";
import type { Checkpoint, Store } from "../store/store.ts";
import { type Change, type Entry, FILE, isSameEntry, LINK } from "../store/trees.ts";
import { type ScratchCommit, withScratch } from "./scratch.ts";

const [OURS, THEIRS] = ["pawl/before", "pawl/work"];

/** The line that starts a conflict in a merged file. */
export const CONFLICT_MARKER = `<<<<<<< ${OURS}`;

export interface MergeRequest {
  /** The common ancestor of the two sides. */
  base: Checkpoint;
  ours: Checkpoint;
  theirs: Checkpoint;
  /** The changes to take from `theirs`, which may be a subset. */
  changes: Change[];
  /** Whether a conflicting file gets conflict markers. Otherwise it stays as it is in `ours`. */
  marksConflicts?: boolean;
}

export interface Merged {
  /** `ours`, with the files and empty folders of `theirs` merged in. */
  checkpoint: Checkpoint;
  conflicts: string[];
}

type Sides = [base: Entry | undefined, ours: Entry | undefined, theirs: Entry | undefined];

/** Flips each permission bit that either side has flipped. */
function mergedMode(sides: Sides): number {
  const [base, ours, theirs] = sides.map((side) => (side?.mode === LINK ? undefined : side?.mode));
  if (base === undefined || ours === undefined || theirs === undefined) return theirs ?? ours ?? FILE | 0o644;
  return base ^ ((base ^ ours) | (base ^ theirs));
}

async function mergeWithGit(
  store: Store,
  env: NodeJS.ProcessEnv,
  sides: Map<string, Sides>,
  attributes: Entry | undefined,
): Promise<{ entries: Map<string, Entry>; conflicts: string[] }> {
  const commits = ["base", OURS, THEIRS].map(
    (branch, side): ScratchCommit => ({
      branch,
      parent: side === 0 ? undefined : "base",
      files: [...sides].flatMap(([name, { [side]: entry }]) =>
        entry ? [{ name, mode: entry.mode, content: store.objects.content(entry.id) }] : [],
      ),
    }),
  );
  return withScratch(store.stateFolder, env, commits, async (repo) => {
    // The project may have chosen how to merge some files, as with `merge=union`.
    await mkdir(join(repo.cwd, "info"));
    if (attributes) await writeFile(join(repo.cwd, "info/attributes"), store.objects.content(attributes.id));
    // After a conflict, and only then, the names are followed by an empty field and git's messages.
    const [tree = "", ...rest] = await gitFields(repo, [
      "merge-tree",
      "--write-tree",
      "-z",
      "--name-only",
      OURS,
      THEIRS,
    ]);
    const entries = new Map<string, Entry>();
    for (const line of await gitFields(repo, ["ls-tree", "-r", "-z", tree])) {
      const [, mode, id = "", name = ""] = /^(\d+) blob (\w+)\t(.*)$/s.exec(line) ?? [];
      const content = store.objects.putContent(await gitBytes(repo, ["cat-file", "blob", id]));
      const known = sides.get(name) ?? [undefined, undefined, undefined];
      entries.set(name, { mode: mode === "120000" ? LINK : mergedMode(known), id: content });
    }
    return { entries, conflicts: rest.slice(0, Math.max(0, rest.indexOf(""))) };
  });
}

export async function merge(store: Store, env: NodeJS.ProcessEnv, request: MergeRequest): Promise<Merged> {
  const { base, ours, theirs, changes, marksConflicts } = request;
  const { trees } = store;
  const sidesOf = ({ name, from, to }: Change): [string, Sides] => [name, [from, trees.file(ours.files, name), to]];
  const all = changes.map(sidesOf);
  const contested = new Map(all.filter(([, [from, now, to]]) => !isSameEntry(now, from) && !isSameEntry(now, to)));
  // A file that one side removed may have been renamed, and git needs the new files to detect that.
  if ([...contested.values()].some(([from, now, to]) => from && !(now && to))) {
    for (const [name, sides] of all) if (!sides[0]) contested.set(name, sides);
    for (const { name, from, to } of trees.changes(base.files, ours.files))
      if (!from && !contested.has(name)) contested.set(name, [undefined, to, undefined]);
  }
  const wanted = new Map(all.flatMap(([name, [, , to]]) => (contested.has(name) ? [] : [[name, to] as const])));
  const conflicts: string[] = [];
  if (contested.size > 0) {
    const merged = await mergeWithGit(store, env, contested, trees.file(ours.files, ".gitattributes"));
    conflicts.push(...merged.conflicts);
    for (const name of new Set([...contested.keys(), ...merged.entries.keys()]))
      if (marksConflicts || !conflicts.includes(name)) wanted.set(name, merged.entries.get(name));
  }
  // If one side has a file where the other has a folder, ours is kept.
  const apply = (): string =>
    trees.apply(
      ours.files,
      Array.from(wanted, ([name, to]) => ({ name, to })),
    );
  const lost = trees.changes(ours.files, apply()).filter(({ name }) => !wanted.has(name));
  for (const name of lost.length > 0 ? [...wanted.keys()] : []) {
    const clashes = lost.some((each) => each.name.startsWith(`${name}/`) || name.startsWith(`${each.name}/`));
    if (clashes && wanted.delete(name)) conflicts.push(name);
  }
  const files = apply();
  const folders = [
    ...ours.folders.filter((folder) => theirs.folders.includes(folder) || !base.folders.includes(folder)),
    ...theirs.folders.filter((folder) => !base.folders.includes(folder)),
  ].filter((folder) => trees.nearest(files, folder) === undefined);
  return { checkpoint: { ...ours, files, folders: [...new Set(folders)] }, conflicts };
}
