// Deletes the checkpoints of removed runs, and the objects that no other checkpoint uses.
import type { Store } from "./store.ts";
import { EMPTY_TREE, FOLDER } from "./trees.ts";

const TABLES_BY_RUN = ["pins", "journal", "scans", "turns", "members"];

function liveObjects(store: Store): Set<string> {
  const live = new Set<string>();
  function visit(tree: string, holdsContent: boolean): void {
    if (tree === EMPTY_TREE || live.has(tree)) return;
    live.add(tree);
    for (const { mode, id } of store.trees.read(tree).values()) {
      if (mode === FOLDER) visit(id, holdsContent);
      else if (holdsContent) for (const each of [id, ...store.objects.piecesOf(id)]) live.add(each);
    }
  }
  for (const { id } of store.database.query<{ id: string }>("SELECT DISTINCT checkpoint AS id FROM pins")) {
    const { files, staged, ignored } = store.read(id);
    live.add(id);
    visit(files, true);
    visit(staged, true);
    visit(ignored, false);
  }
  return live;
}

function sweep(store: Store): void {
  const { database, objects } = store;
  const live = liveObjects(store);
  const byBlock = new Map<number, string[]>();
  for (const { id, block } of database.query<{ id: string; block: number }>("SELECT id, block FROM objects"))
    byBlock.get(block)?.push(id) ?? byBlock.set(block, [id]);
  for (const { id: block } of database.query<{ id: number }>("SELECT id FROM blocks")) {
    const ids = byBlock.get(block) ?? [];
    const kept = ids.filter((id) => live.has(id));
    if (kept.length === ids.length && ids.length > 0) continue;
    if (kept.length > 0) objects.writeBlock(new Map(kept.map((id) => [id, objects.get(id)])));
    for (const id of ids) if (!live.has(id)) database.query("DELETE FROM objects WHERE id = ?", id);
    database.query("DELETE FROM blocks WHERE id = ?", block);
  }
  database.query("INSERT INTO collections DEFAULT VALUES");
}

export function forgetRuns(store: Store, runs: string[]): void {
  const { database } = store;
  const hadCheckpoints = database.transaction(() => {
    const pinned = runs.some((run) => database.query("SELECT 1 FROM pins WHERE run = ? LIMIT 1", run).length > 0);
    for (const run of runs)
      for (const table of TABLES_BY_RUN) database.query(`DELETE FROM ${table} WHERE run = ?`, run);
    if (pinned) sweep(store);
    return pinned;
  });
  // VACUUM frees the disk space and erases the deleted bytes from the file.
  if (hadCheckpoints) database.query("VACUUM");
}
