// Tells a unit's work from the rest of what is in its worktree.
import { join } from "node:path";
import { filesIn, isPrivate, parentsOf, statOf } from "../disk.ts";
import { isHidden } from "./hidden.ts";
import { SetupFiles } from "./setup-files.ts";
import { Index, SUBMODULE } from "./trees.ts";
import type { Worktree } from "./worktree.ts";

export interface Work {
  tree: string;
  /** Since it was last committed. */
  isChanged: boolean;
  /** The files that are neither in the tree nor `setup`'s. */
  loose: string[];
  /** The repositories inside it that have work in them. */
  nested: string[];
  /** The changed files that only their owner may read. */
  privates: string[];
}

function withIndex<T>({ inside, runFolder, gitDir }: Worktree, work: (index: Index) => Promise<T>): Promise<T> {
  return Index.use(inside, runFolder, { file: join(gitDir, "index") }, work);
}

export function noteSetup(worktree: Worktree): Promise<void> {
  const { folder, gitDir, inside, record, sealing } = worktree;
  return withIndex(worktree, async (index) => {
    const [{ deleted, written }, entries, files, staged] = await Promise.all([
      index.differences(),
      index.entries(),
      filesIn(folder),
      sealing.writeTree(index).then((tree) => sealing.changesBetween(inside, record.work, tree)),
    ]);
    const visible = [...deleted, ...written, ...staged.map(({ name }) => name)];
    SetupFiles.note(
      gitDir,
      { top: folder, base: record.work },
      visible.filter((name) => !statOf(folder, name)?.isDirectory()),
      files.filter((name) => !entries.has(name)),
    );
  });
}

export function readWork(worktree: Worktree): Promise<Work> {
  const { folder, gitDir, inside, record, sealing } = worktree;
  const setup = SetupFiles.read(gitDir);
  const isNoWork = (name: string): boolean => isHidden(record.origin.hidden, name) || setup.has(name);
  return withIndex(worktree, async (index) => {
    await index.unmask();
    const written = new Set(await index.addAll(isNoWork, sealing));
    const whole = await sealing.writeTree(index);
    const changes = await sealing.changesBetween(inside, record.work, whole);
    // The unit may have staged or committed such files itself.
    const strays = changes.filter(({ name }) => isNoWork(name));
    await index.undo(strays);
    const [entries, files] = await Promise.all([index.entries(), filesIn(folder)]);
    const loose = files.filter((name) => !entries.has(name) && !setup.has(name));
    const isWorkedIn = (name: string): boolean =>
      written.has(`${name}/`) ||
      (entries.get(name)?.mode === SUBMODULE && (written.has(name) || !statOf(folder, `${name}/.git`)));
    const moved = changes.filter(({ from, to }) => from?.mode === SUBMODULE || to?.mode === SUBMODULE);
    // Even `git status` writes a repository's index.
    const touched = [...loose, ...setup.touched()].filter((name) => !name.endsWith("/.git/index"));
    const folders = new Set(touched.flatMap(parentsOf));
    const nested = [...moved.map(({ name }) => name), ...[...folders].filter(isWorkedIn)];
    const tree = strays.length > 0 ? await sealing.writeTree(index) : whole;
    const named = new Set([...worktree.privates, ...changes.map(({ name }) => name)]);
    const privates = [...named].filter((name) => isPrivate(folder, name));
    return { tree, privates, isChanged: changes.length > strays.length, loose, nested: [...new Set(nested)] };
  });
}
