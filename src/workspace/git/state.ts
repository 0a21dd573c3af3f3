// Reads and restores git's state for a checkpoint: HEAD, the branch and the index.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { stampOf } from "../disk.ts";
import type { GitState, Store } from "../store/store.ts";
import { EMPTY_TREE, type Entry } from "../store/trees.ts";
import type { Repository } from "./repository.ts";
import { commitOf, type GitContext, gitBytes, gitFields, gitWord } from "./run.ts";

const SUBMODULE = 0o160000;

/** Staged content beyond this total is not copied to the store. */
const MAX_STAGED_BYTES = 128 * 1024 * 1024;
/** The prefix of objects that are stored under git's id for them. */
const GIT_ID = "git:";

/** Returns a string that changes when HEAD, its branch or the index is written. It does not start git. */
export function gitStamp({ gitDir, common }: Repository): string {
  const head = readFileSync(join(gitDir, "HEAD"), "latin1").trim();
  const shared = [head.replace("ref: ", ""), "packed-refs", "reftable/tables.list"].map((name) =>
    stampOf(common, name),
  );
  return [head, stampOf(gitDir, "index"), stampOf(gitDir, "reftable/tables.list"), ...shared].join();
}

export function describeBranch(branch: string): string {
  return branch === "" ? "a detached HEAD" : `the branch ${branch}`;
}

function emptyTreeOf(repo: GitContext): Promise<string> {
  return gitWord(repo, "hash-object", "-t", "tree", "--stdin");
}

/** Returns the index entries that differ from HEAD. `committed` is HEAD's entry, in the form `update-index` reads. */
async function readStaged(repo: GitContext, head: string): Promise<{ name: string; to: Entry; committed: string }[]> {
  const base = head || (await emptyTreeOf(repo));
  const options = ["--cached", "-z", "--raw", "--no-renames", "--ita-invisible-in-index", "--diff-filter=u"];
  const fields = await gitFields(repo, ["diff-index", ...options, "--ignore-submodules=none", base, "--"]);
  return fields.flatMap((field, index) => {
    if (index % 2 === 1) return [];
    const [fromMode, mode = "", fromId, id] = field.slice(1).split(" ");
    const to = { mode: Number.parseInt(mode, 8), id: GIT_ID + id };
    return { name: fields[index + 1] as string, to, committed: `${fromMode} ${fromId}` };
  });
}

/** Copies staged content to the store, because `git gc` may prune it if it is never committed. */
async function saveBlobs(repo: GitContext, { objects }: Store, entries: Entry[]): Promise<void> {
  const wanted = entries.filter(({ mode, id }) => mode !== 0 && mode !== SUBMODULE && !objects.has(id));
  if (wanted.length === 0) return;
  const ask = (option: string, ids: string[]): Promise<Buffer> =>
    gitBytes(repo, ["cat-file", option], Buffer.from(ids.map((id) => `${id}\n`).join("")));
  const sizes = await ask("--batch-check", [...new Set(wanted.map(({ id }) => id.slice(GIT_ID.length)))]);
  let room = MAX_STAGED_BYTES;
  const blobs = Array.from(sizes.toString().matchAll(/^(\w+) blob (\d+)$/gm), ([, id = "", size]) => {
    room -= Number(size);
    return room < 0 ? [] : [{ id, size: Number(size) }];
  }).flat();
  const printed = await ask(
    "--batch",
    blobs.map(({ id }) => id),
  );
  let start = 0;
  for (const { id, size } of blobs) {
    start = printed.indexOf("\n", start) + 1;
    objects.putAs(GIT_ID + id, printed.subarray(start, start + size));
    start += size + 1;
  }
}

export async function readGitState(repo: GitContext, store: Store): Promise<GitState> {
  const [head, ref] = await Promise.all([commitOf(repo, "HEAD"), gitWord(repo, "symbolic-ref", "--quiet", "HEAD")]);
  const staged = await readStaged(repo, head);
  await saveBlobs(
    repo,
    store,
    staged.map(({ to }) => to),
  );
  return { head, branch: ref.replace("refs/heads/", ""), staged: store.trees.apply(EMPTY_TREE, staged) };
}

/** Writes back to git any staged content that it has pruned, or that was staged in another copy of the repository. */
async function restoreBlobs(repo: GitContext, { objects }: Store, entries: Entry[]): Promise<void> {
  const ids = entries.filter(({ id }) => objects.has(id)).map(({ id }) => `${id.slice(GIT_ID.length)}\n`);
  if (ids.length === 0) return;
  const answers = await gitBytes(repo, ["cat-file", "--batch-check"], Buffer.from(ids.join("")));
  for (const [, id] of answers.toString().matchAll(/^(\w+) missing$/gm))
    await gitBytes(repo, ["hash-object", "-w", "--stdin"], objects.get(GIT_ID + id));
}

/** Changes the index entries that differ between two `staged` trees of the same HEAD, and no others. */
export async function restage(repo: GitContext, store: Store, head: string, from: string, to: string): Promise<void> {
  const changes = store.trees.changes(from, to);
  if (changes.length === 0) return;
  const isUnstaging = changes.some((change) => !change.to);
  const staged = isUnstaging ? await readStaged(repo, head) : [];
  const committed = new Map(staged.map((each) => [each.name, each.committed]));
  await restoreBlobs(
    repo,
    store,
    changes.flatMap((change) => change.to ?? []),
  );
  const lines = changes.flatMap(({ name, to: entry }) => {
    const wanted = entry ? `${entry.mode.toString(8)} ${entry.id.slice(GIT_ID.length)}` : committed.get(name);
    return wanted === undefined ? [] : [`${wanted}\t${name}`];
  });
  await gitFields(repo, ["update-index", "-z", "--replace", "--index-info"], lines);
}
