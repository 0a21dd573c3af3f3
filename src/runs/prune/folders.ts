// A tree's rows go first, so that a run which is resumed meanwhile keeps its files. After that nothing in the database
// names its folders, and folders that it does not name may be another database's. So they are listed in a file before.
import { randomUUID } from "node:crypto";
import { type Dirent, readdirSync, readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { replaceFile, statOf } from "../../base/files.ts";
import { identify } from "../../base/process.ts";
import { removeFolder } from "../../workspace/disk.ts";
import { forgetRuns } from "../../workspace/store/collect.ts";
import { deleteRefs } from "../../workspace/worktrees/cleanup.ts";
import { worktreesFolder } from "../../workspace/worktrees/record.ts";
import { hasCheckpoints } from "../files/open.ts";
import { workspacesOf } from "../files/workspaces.ts";
import { type EndedTree, type PruneContext, type Retention, worktreesOf } from "./retention.ts";

const LIST = /^\.removing-(\d+)-[\w-]+$/;

/** For each tree: its root's id, and the ids of its runs that have a folder. */
type Removals = [root: string, runs: string[]][];

/** None of a folder that another removal has just taken. */
function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return [];
    throw error;
  }
}

/** Worktrees are counted by themselves. */
export function bytesOf(runFolder: string, folder = runFolder): number {
  if (folder === worktreesFolder(runFolder)) return 0;
  return entriesOf(folder).reduce((sum, entry) => {
    const path = join(folder, entry.name);
    return sum + (entry.isDirectory() ? bytesOf(runFolder, path) : (statOf(path)?.size ?? 0));
  }, 0);
}

/** Removes the listed folders of the trees that are not in the database, and then the list. */
async function clear(context: PruneContext, file: string): Promise<void> {
  const listedAt = statOf(file)?.mtimeMs;
  if (listedAt === undefined) return;
  const list: Removals = JSON.parse(readFileSync(file, "utf8"));
  const stored = new Set((await context.kernel.trees(list.map(([root]) => root))).map(([root]) => root?.id));
  const gone: string[] = [];
  for (const [root, runs] of list.filter(([each]) => !stored.has(each))) {
    if (runs.some((id) => hasNewFiles(join(context.runsFolder, basename(id)), listedAt))) continue;
    for (const id of runs) {
      for (const checkout of await worktreesOf(context, id, root)) {
        await deleteRefs(checkout.home, `refs/pawl/${id}`);
        await checkout.forget();
      }
      await removeFolder(join(context.runsFolder, basename(id)));
    }
    gone.push(root, ...runs);
  }
  if (gone.length > 0 && hasCheckpoints(context)) forgetRuns((await workspacesOf(context)).services.store, gone);
  rmSync(file, { force: true });
}

/** Then a run has gone on after all, or its idempotency key has named a new one. */
function hasNewFiles(folder: string, since: number): boolean {
  const isNew = (path: string): boolean => (statOf(path)?.mtimeMs ?? 0) > since;
  // A removal that was cut short has changed the folder too, but none of its files.
  return isNew(folder) && entriesOf(folder).some((each) => each.isFile() && isNew(join(folder, each.name)));
}

/** The folders of trees that are about to be removed. */
export class PendingDeletion {
  readonly #context: PruneContext;
  readonly #file: string;

  constructor(context: PruneContext, trees: EndedTree[], retention: Retention) {
    this.#context = context;
    this.#file = join(context.runsFolder, `.removing-${process.pid}-${randomUUID()}`);
    const all: Removals = trees.map((tree) => [tree.root, retention.localRuns(tree)]);
    const list = all.filter(([, runs]) => runs.length > 0);
    if (list.length > 0) replaceFile(this.#file, JSON.stringify(list), { mode: 0o600, flush: true });
  }

  clear(): Promise<void> {
    return clear(this.#context, this.#file);
  }
}

/** Removes the folders that a removal left when it was killed. */
export async function finishRemovals(context: PruneContext): Promise<void> {
  for (const { name } of entriesOf(context.runsFolder)) {
    const [, pid] = LIST.exec(name) ?? [];
    if (pid !== undefined && !identify(Number(pid))) await clear(context, join(context.runsFolder, name));
  }
}
