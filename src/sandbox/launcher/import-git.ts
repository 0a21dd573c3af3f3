// Brings a sandbox's work in git into the real repository: objects, the index, the current branch and new branches.
// Git is never run in the private folder, whose settings the sandbox may have written. Each step can be repeated.
import * as fs from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { bytesOf, listSome } from "../../workspace/disk.ts";
import { gitContextOf } from "../../workspace/git/repository.ts";
import { commitOf, type GitContext, git, gitBytes, gitFields, gitWord, isAncestor } from "../../workspace/git/run.ts";
import { textIn } from "../paths.ts";
import { branchesIn, firstIndexIn, type GitStart, looseRefsIn, privateGitIn } from "./private-git.ts";

/** This many objects or more are kept as a pack, as `git fetch` does. */
const UNPACK_LIMIT = 100;
const LOCK_TRIES = 50;
const OBJECT_ID = /^[\da-f]{40,64}$/;

/**
 * Deletes all but plain files and folders. A link could lead to another repository's objects, and reading a pipe would
 * block.
 */
function keepOnlyFiles(folder: string): void {
  fs.chmodSync(folder, 0o700);
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) keepOnlyFiles(join(folder, entry.name));
    else if (!entry.isFile()) fs.unlinkSync(join(folder, entry.name));
  }
}

function withVariables({ cwd, env }: GitContext, more: Record<string, string>): GitContext {
  return { cwd, env: { ...env, ...more } };
}

/** Imports objects through a pack, so that git recomputes and so verifies each object's id. */
async function importObjects(place: GitContext, scratch: string): Promise<void> {
  const objects = join(privateGitIn(scratch), "objects");
  if (!fs.existsSync(objects)) return;
  for (const name of ["info", "pack/multi-pack-index"])
    fs.rmSync(join(objects, name), { recursive: true, force: true });
  if (fs.readdirSync(objects).length === 0) return;
  const theirs = withVariables(place, { GIT_OBJECT_DIRECTORY: objects });
  const ids = await gitBytes(theirs, ["cat-file", "--batch-all-objects", "--batch-check=%(objectname)"]);
  if (ids.length === 0) return;
  const name = (await gitBytes(theirs, ["pack-objects", "--quiet", join(scratch, "objects")], ids)).toString().trim();
  const pack = fs.readFileSync(join(scratch, `objects-${name}.pack`));
  const isFew = ids.toString().split("\n").length <= UNPACK_LIMIT;
  await gitBytes(place, isFew ? ["unpack-objects", "-q"] : ["index-pack", "--stdin"], pack);
}

/** The entries of an index as `update-index` reads them, by their paths. A path in conflict has several. */
async function entriesOf(place: GitContext, index: string): Promise<Map<string, string[]>> {
  const entries = new Map<string, string[]>();
  for (const line of await gitFields(withVariables(place, { GIT_INDEX_FILE: index }), ["ls-files", "--stage", "-z"])) {
    const path = line.slice(line.indexOf("\t") + 1);
    entries.set(path, [...(entries.get(path) ?? []), line]);
  }
  return entries;
}

/** The paths that were added with `git add -N`. They stay untracked, since `update-index` would stage them as empty files. */
async function intendedIn(place: GitContext, index: string): Promise<Set<string>> {
  const listing = ["diff-files", "--name-only", "--diff-filter=A", "--ignore-submodules", "-z"];
  return new Set(await gitFields(withVariables(place, { GIT_INDEX_FILE: index }), listing));
}

/** Another unit in the same folder may hold the lock for a moment. */
async function whenUnlocked(lock: string, work: () => Promise<unknown>): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      return void (await work());
    } catch (error) {
      if (tries === LOCK_TRIES || (tries > 2 && !fs.existsSync(lock))) throw error;
      await sleep(100);
    }
  }
}

/**
 * Imports only the entries that the unit changed, so that what others have staged meanwhile stays. Git validates each
 * path.
 */
async function importIndex(place: GitContext, { repository }: GitStart, scratch: string): Promise<void> {
  const [first, last] = [firstIndexIn(scratch), join(privateGitIn(scratch), "index")];
  if (!fs.existsSync(last) || (fs.existsSync(first) && fs.readFileSync(first).equals(fs.readFileSync(last)))) return;
  const [before, after] = await Promise.all([entriesOf(place, first), entriesOf(place, last)]);
  const intended = await intendedIn(place, last);
  const lines = [...new Set([...before.keys(), ...after.keys()])].flatMap((path) => {
    const [old = [], now = []] = [before.get(path), after.get(path)];
    if (old.join() === now.join()) return [];
    const id = (old[0] ?? now[0] ?? "").split(" ")[1] as string;
    return [`0 ${"0".repeat(id.length)}\t${path}`, ...(intended.has(path) ? [] : now)];
  });
  if (lines.length === 0) return;
  await whenUnlocked(join(repository.gitDir, "index.lock"), () =>
    gitFields(place, ["update-index", "-z", "--replace", "--index-info"], lines),
  );
  // The refresh fails when a file differs from the index, which is normal.
  await git(place, "update-index", "-q", "--ignore-submodules", "--refresh").catch(() => {});
}

/** Throws unless every object that the commit refers to is in the repository. */
async function assertComplete(place: GitContext, id: string): Promise<void> {
  await git(place, "rev-list", "--quiet", "--objects", `${id}^{commit}`, "--not", "--all", "--");
}

/** Imports branches, and returns a notice for each one whose commits had to go to another branch. */
async function importBranches(place: GitContext, start: GitStart, own: string, unit: string): Promise<string[]> {
  const current = [start.head, textIn(join(own, "HEAD")).trim()].map((head) => head.replace(/^ref: /, ""));
  const notices: string[] = [];
  for (const [ref, id] of Object.entries(branchesIn(own))) {
    const old = start.branches[ref];
    if (id === old || id === (await commitOf(place, ref))) continue;
    await assertComplete(place, id);
    const isItsOwn =
      old === undefined || ref === current[0] || (ref === current[1] && (await isAncestor(place, old, id)));
    const update = (name: string, ...expected: string[]): Promise<string> =>
      git(place, "update-ref", "--no-deref", "-m", `pawl: ${unit}`, name, id, ...expected);
    if (
      isItsOwn &&
      (await update(ref, old ?? "").then(
        () => true,
        () => false,
      ))
    )
      continue;
    const kept = `pawl/sandbox-${id.slice(0, 8)}`;
    await update(`refs/heads/${kept}`);
    const why = isItsOwn ? "had moved meanwhile" : "is not the one that it worked on";
    notices.push(
      `The branch ${ref.slice("refs/heads/".length)} ${why}, so what ${unit} committed there is on the branch ${kept}.`,
    );
  }
  return notices;
}

/** Moves HEAD to where the unit left it, since the working files match that commit. */
async function importHead(place: GitContext, start: GitStart, own: string, unit: string): Promise<void> {
  const head = textIn(join(own, "HEAD")).trim();
  if (head === start.head) return;
  const ref = /^ref: (refs\/heads\/.+)$/.exec(head)?.[1];
  if (ref) await gitWord(place, "symbolic-ref", "-m", `pawl: ${unit}`, "HEAD", ref);
  if (!OBJECT_ID.test(head)) return;
  await assertComplete(place, head);
  await git(place, "update-ref", "--no-deref", "-m", `pawl: ${unit}`, "HEAD", head);
}

/**
 * Clears the merges and rebases that the unit finished. It imports an unfinished merge, but not a rebase, whose steps
 * can run commands.
 */
function importInProgress({ repository: { gitDir }, inProgress }: GitStart, own: string): void {
  for (const name of inProgress)
    if (!fs.existsSync(join(own, name))) fs.rmSync(join(gitDir, name), { recursive: true, force: true });
  const merging = textIn(join(own, "MERGE_HEAD"));
  if (
    merging
      .trim()
      .split("\n")
      .every((id) => OBJECT_ID.test(id))
  ) {
    fs.writeFileSync(join(gitDir, "MERGE_HEAD"), merging);
    fs.writeFileSync(join(gitDir, "MERGE_MSG"), textIn(join(own, "MERGE_MSG")));
  }
}

/** Returns a notice for each thing that the unit left in git and that is not imported. */
function describeDropped({ inProgress }: GitStart, own: string, unit: string): string[] {
  const isRebasing = ["rebase-merge", "rebase-apply"].some(
    (name) => !inProgress.includes(name) && fs.existsSync(join(own, name)),
  );
  const stash = textIn(join(own, "refs/stash")).slice(0, 12).replace(/\W/g, "");
  // The tags that the sandbox started with are all packed, so a loose one is new.
  const tags = Object.keys(looseRefsIn(own, "refs/tags")).map((ref) => ref.slice("refs/tags/".length));
  return [
    isRebasing && `${unit} left a rebase unfinished. HEAD is where it stopped, and the branch is as it was.`,
    stash !== "" && `${unit} left a stash, which is the commit ${stash} and is not in your list of stashes.`,
    tags.length > 0 &&
      `The sandbox does not keep tags, so those that ${unit} added are gone: ${listSome(tags.map(bytesOf))}.`,
  ].filter((notice) => notice !== false);
}

/**
 * Imports the sandbox's work, and returns notices for the user. Call it only after every process in the sandbox has
 * ended.
 */
export async function importGitWork(start: GitStart, scratch: string, unit: string): Promise<string[]> {
  const own = privateGitIn(scratch);
  const place = gitContextOf(start.repository, process.env);
  keepOnlyFiles(own);
  await importObjects(place, scratch);
  const notices = await importBranches(place, start, own, unit);
  await importHead(place, start, own, unit);
  await importIndex(place, start, scratch);
  importInProgress(start, own);
  return [...notices, ...describeDropped(start, own, unit)];
}
