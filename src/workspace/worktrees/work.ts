// Separates a unit's work from everything else in its worktree.
import { isHidden } from "../hidden.ts";
import type { Checkpoint, Store } from "../store/store.ts";
import { isSameEntry } from "../store/trees.ts";
import type { WorktreeRecord } from "./record.ts";

/** Returns the worktree's checkpoint without the changes that `setup` made, and with the hidden files put back. */
export function withoutSetup(store: Store, { origin, prepared }: WorktreeRecord, found: Checkpoint): Checkpoint {
  const { trees } = store;
  const [before, after] = [
    store.read(prepared?.before ?? origin.checkpoint),
    store.read(prepared?.after ?? origin.checkpoint),
  ];
  const untouched = trees
    .changes(before.files, after.files)
    .filter(({ name, to }) => isSameEntry(trees.file(found.files, name), to));
  const hidden = trees.changes(before.files, found.files).filter(({ name }) => isHidden(origin.hidden, name));
  const files = trees.apply(
    found.files,
    [...untouched, ...hidden].map(({ name, from }) => ({ name, to: from })),
  );
  const folders = [
    ...before.folders.filter((folder) => found.folders.includes(folder) || !after.folders.includes(folder)),
    ...found.folders.filter((folder) => !after.folders.includes(folder)),
  ].filter((folder) => trees.nearest(files, folder) === undefined);
  // A repository that `setup` created counts as work once the unit has changed anything in it.
  const changed = trees.changes(before.files, files);
  const repositories = { ...before.repositories };
  for (const name of Object.keys({ ...after.repositories, ...found.repositories })) {
    const isEdited = (): boolean =>
      trees.changes(after.files, found.files).some((change) => change.name.startsWith(`${name}/`)) ||
      changed.some((change) => change.name.startsWith(`${name}/`));
    if (after.repositories[name] !== found.repositories[name] || (!(name in repositories) && isEdited()))
      repositories[name] = found.repositories[name] ?? "removed";
  }
  return { ...found, files, folders: [...new Set(folders)], repositories };
}

/** Returns the files that a unit wrote and that no checkpoint of its work holds. */
export function looseFiles(store: Store, { origin, prepared }: WorktreeRecord, found: string): string[] {
  const after = prepared?.after ?? found;
  const hidden = store.changes(after, found).filter(({ name }) => isHidden(origin.hidden, name));
  return [...store.ignoredChanges(after, found), ...hidden].flatMap(({ name, to }) => (to ? [name] : []));
}

/** Returns the nested repositories whose history the work has changed, which a merge of files cannot carry over. */
export function nestedWork(store: Store, { origin }: WorktreeRecord, work: string): string[] {
  const [old, now] = [store.read(origin.checkpoint).repositories, store.read(work).repositories];
  return Object.keys(now).filter((name) => old[name] !== now[name]);
}
