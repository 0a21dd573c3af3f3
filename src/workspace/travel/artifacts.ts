// Each machine has its own copy of a tree's artifacts folder. Before and after each piece of work, it sends its changes
// and fetches those of others. If two machines change one file, the change that is sent last wins.
import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { lstatOf, pathOf, writeJson } from "../disk.ts";
import { readEntry } from "../folder/files.ts";
import { Writer } from "../folder/writer.ts";
import { withLock } from "../lock.ts";
import type { WorkspaceServices } from "../services.ts";
import { EMPTY_CHECKPOINT, type Store } from "../store/store.ts";
import { type Change, EMPTY_TREE } from "../store/trees.ts";
import { NAMES, type SharedStore } from "./shared-store.ts";
import type { CheckpointTransfer } from "./transfer.ts";

function filesUnder(store: Store, top: string, folder = ""): Change[] {
  return readdirSync(pathOf(top, folder), "latin1").flatMap((own) => {
    const name = folder + own;
    const stats = lstatOf(top, name);
    if (stats?.isDirectory()) return filesUnder(store, top, `${name}/`);
    return stats?.isFile() || stats?.isSymbolicLink()
      ? { name, to: readEntry(pathOf(top, name), stats, store.objects) }
      : [];
  });
}

export async function syncArtifacts(
  { store, folders }: WorkspaceServices,
  shared: SharedStore,
  transfer: CheckpointTransfer,
  root: string,
): Promise<void> {
  const top = join(folders.of(root), "artifacts");
  const record = `${top}.synced.json`;
  const { trees } = store;
  const filesOf = (id: string | undefined): string => (id === undefined ? EMPTY_TREE : store.read(id).files);
  mkdirSync(top, { recursive: true });
  await withLock(`${top}.lock`, async () => {
    const last: string | undefined = existsSync(record) ? JSON.parse(readFileSync(record, "utf8")) : undefined;
    const here = trees.apply(EMPTY_TREE, filesUnder(store, top));
    const changes = trees.changes(filesOf(last), here);
    for (;;) {
      const remote = await shared.get(NAMES.artifacts);
      if (remote === last && changes.length === 0) return;
      if (remote !== undefined) await transfer.fetch(remote);
      const files = trees.apply(filesOf(remote), changes);
      const merged = store.save(root, { ...EMPTY_CHECKPOINT, files });
      await transfer.send(merged);
      if (merged !== remote && !(await shared.swap(NAMES.artifacts, remote, merged))) continue;
      // If a local unit is writing one of the files, the next sync treats that as a local change and retries the rest.
      const inTheWay = await new Writer(top, store.objects).allOrNothing(trees.changes(here, files));
      return writeJson(record, inTheWay ? store.save(root, { ...EMPTY_CHECKPOINT, files: here }) : merged);
    }
  });
}
