// Makes the commit under `refs/pawl` that shows a unit's work in git. It has git's filters and line endings applied,
// and no secrets. The work itself is a checkpoint, and is never read back from this commit.
import { mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { gitMode } from "../compare/scratch.ts";
import { textOf } from "../disk.ts";
import { asPawl, commitTree, type GitContext, git, gitBytes, gitFields, gitWord } from "../git/run.ts";
import type { RunSecrets } from "../secrets.ts";
import type { Store } from "../store/store.ts";
import { type Entry, LINK } from "../store/trees.ts";
import { SecretCipher } from "./cipher.ts";

export interface WorkCommit {
  store: Store;
  /** Runs git in the worktree, but writes new objects to the user's repository. */
  inside: GitContext;
  runFolder: string;
  secrets: RunSecrets;
  /** The HEAD that the worktree started from. Secrets that the user already committed there are not encrypted. */
  base: string;
  parent: string;
  files: { name: string; to?: Entry }[];
  message: string;
}

/** Returns encrypted index entries for the files that hold a secret, by their names on disk. */
async function encryptedEntries({
  store,
  inside,
  runFolder,
  secrets,
  base,
  files,
}: WorkCommit): Promise<Map<string, string>> {
  const [cipher, entries] = [new SecretCipher(runFolder), new Map<string, string>()];
  for (const { name, to } of secrets.isEmpty ? [] : files) {
    const content = to && store.objects.content(to.id);
    if (!content || !(await secrets.areIn(`${name}\0${content.toString("latin1")}`))) continue;
    const committed = await gitBytes(inside, ["cat-file", "blob", `${base}:${textOf(name)}`]).catch(() => undefined);
    const filters = to.mode === LINK ? "--no-filters" : `--path=${textOf(name)}`;
    const bytes = cipher.encrypt(content, secrets.values, committed ?? Buffer.alloc(0));
    const id = (await gitBytes(inside, ["hash-object", "-w", "--stdin", filters], bytes)).toString().trim();
    const path = committed
      ? name
      : cipher.encrypt(Buffer.from(name, "latin1"), secrets.values, Buffer.alloc(0)).toString("latin1");
    entries.set(name, `${gitMode(to.mode)} ${id}\t${path}`);
  }
  return entries;
}

export async function commitWork(request: WorkCommit): Promise<string> {
  const { inside, runFolder, parent, files, message } = request;
  const scratch = await mkdtemp(join(runFolder, "index-"));
  try {
    const repo = { cwd: inside.cwd, env: { ...inside.env, GIT_INDEX_FILE: join(scratch, "index") } };
    const [encrypted] = await Promise.all([encryptedEntries(request), parent && git(repo, "read-tree", parent)]);
    const update = async (options: string[], lines: string[]): Promise<unknown> =>
      lines.length > 0 && gitFields(repo, ["update-index", "-z", ...options], lines);
    const named = (isThere: boolean): string[] =>
      files.flatMap(({ name, to }) => (Boolean(to) === isThere && !encrypted.has(name) ? [name] : []));
    await update(["--force-remove", "--stdin"], named(false));
    await update(["--add", "--replace", "--stdin"], named(true));
    await update(["--replace", "--index-info"], [...encrypted.values()]);
    return await commitTree(asPawl(repo), await gitWord(repo, "write-tree"), [parent], message);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
