// Stores a commit's files as a tree. Every clone builds the same tree, so its objects need not be sent.
import { type GitContext, gitBytes, gitFields } from "../git/run.ts";
import type { Store } from "../store/store.ts";
import { EMPTY_TREE } from "../store/trees.ts";

/** Git's output is read whole, so blobs are asked for in batches of about this size. */
const BATCH_BYTES = 32 * 1024 * 1024;

interface Blob {
  name: string;
  mode: number;
  oid: string;
  size: number;
}

async function blobsOf(repo: GitContext, commit: string): Promise<Blob[]> {
  const lines = await gitFields(repo, ["ls-tree", "-r", "-z", "-l", "--full-tree", commit]);
  return lines.flatMap((line) => {
    const [, mode = "", oid = "", size, name] = /^(\d+) blob (\w+) +(\d+)\t(.*)$/s.exec(line) ?? [];
    return name === undefined ? [] : { name, mode: Number.parseInt(mode, 8), oid, size: Number(size) };
  });
}

function batchesOf(blobs: Blob[]): Blob[][] {
  const batches: Blob[][] = [];
  let room = 0;
  for (const blob of blobs) {
    if (blob.size > room || batches.length === 0) [batches[batches.length], room] = [[], BATCH_BYTES];
    batches.at(-1)?.push(blob);
    room -= blob.size;
  }
  return batches;
}

/** Maps git's id to the store's id for each blob that this process has read. */
const knownIds = new WeakMap<Store, Map<string, string>>();

/** Stores a commit's blobs as git has them, with no filters applied, and returns their tree. */
export async function storeCommitted(store: Store, repo: GitContext, commit: string): Promise<string> {
  const ids = knownIds.get(store) ?? new Map<string, string>();
  knownIds.set(store, ids);
  const blobs = await blobsOf(repo, commit);
  for (const batch of batchesOf(blobs.filter(({ oid }) => !store.objects.has(ids.get(oid) ?? "")))) {
    const printed = await gitBytes(
      repo,
      ["cat-file", "--batch"],
      Buffer.from(batch.map(({ oid }) => `${oid}\n`).join("")),
    );
    let start = 0;
    for (const { oid, size } of batch) {
      start = printed.indexOf("\n", start) + 1;
      ids.set(oid, store.objects.putContent(printed.subarray(start, start + size)));
      start += size + 1;
    }
  }
  return store.trees.apply(
    EMPTY_TREE,
    blobs.map(({ name, mode, oid }) => ({ name, to: { mode, id: ids.get(oid) as string } })),
  );
}
