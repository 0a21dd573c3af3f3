import { execFile } from "node:child_process";
import { copyFile, mkdir, mkdtemp, rm, stat, utimes, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { PawlError } from "../base/errors.ts";
import type { RunFolders } from "./files.ts";
import { copyRedacted, holdsSecret } from "./secrets/copies.ts";
import { withoutTokens } from "./secrets/seal.ts";
import { pathOf } from "./worktrees/disk.ts";
import { SetupFiles } from "./worktrees/setup-files.ts";

const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;
/** Whatever the user's settings, run none of their hooks, write nothing beside their index, and survive power loss. */
const SETTINGS = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.splitIndex=false",
  // With it git would take every file that Pawl checks out for unchanged, and see no work.
  "core.ignoreStat=false",
  "core.safecrlf=false",
  "core.quotePath=false",
  "core.fsync=loose-object,reference",
  "core.fsyncMethod=batch",
  // A new file stays where its author put it, also when another has renamed the folder.
  "merge.directoryRenames=false",
].flatMap((setting) => ["-c", setting]);

const PATHS_ON_STDIN = ["--pathspec-from-file=-", "--pathspec-file-nul"];
/** Also those that the run does not use, and so cannot redact. */
const ALL_BUT_SECRETS = [":/", ":(top,glob,exclude)**/.pawl/env/**", ":(top,glob,exclude)**/.pawl/secrets/**"];

export interface Place {
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** What a snapshot must take no copy of. */
  secrets?: string[];
}

/** The commands for which exit code 1 is an answer, and not a failure. */
const ANSWERING = ["add", "check-ignore", "merge-tree", "rev-parse"];

export function gitBytes({ cwd, env }: Place, args: string[], input?: Buffer): Promise<Buffer> {
  return new Promise((done, fail) => {
    const options = {
      cwd,
      env: { ...env, LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0" },
      maxBuffer: MAX_OUTPUT_BYTES,
      encoding: "buffer",
    } as const;
    const child = execFile("git", [...SETTINGS, ...args], options, (error, stdout, stderr) => {
      if (!error || (error.code === 1 && ANSWERING.includes(args[0] as string))) return done(stdout);
      const message = `git ${args[0]} failed in ${cwd}: ${stderr.toString().trim() || error.message}`;
      fail(new PawlError("GIT_FAILED", message, { cause: error }));
    });
    child.stdin?.on("error", () => {}).end(input);
  });
}

export async function git(place: Place, ...args: string[]): Promise<string> {
  return (await gitBytes(place, args)).toString();
}

/** For commands that read and print fields ended by NUL. Each character is one byte, since a name need not be UTF-8. */
export async function gitFields(place: Place, args: string[], input: string[] = []): Promise<string[]> {
  const printed = await gitBytes(place, args, Buffer.from(input.map((field) => `${field}\0`).join(""), "latin1"));
  return printed.toString("latin1").split("\0").slice(0, -1);
}

function isMissing(error: unknown): boolean {
  return (error as NodeJS.ErrnoException | undefined)?.code === "ENOENT";
}

/** Where the repository keeps its index and objects. Nothing when git does not track the folder, or is not installed. */
export async function locate(place: Place): Promise<{ index: string; objects: string } | undefined> {
  try {
    const questions = ["--is-inside-work-tree", "--git-path", "index", "--git-path", "objects", "--show-prefix"];
    const [inside, index = "", objects = "", prefix] = (await git(place, "rev-parse", ...questions)).split("\n");
    if (inside !== "true" || (prefix && (await git(place, "check-ignore", ".")))) return undefined;
    return { index: resolve(place.cwd, index), objects: resolve(place.cwd, objects) };
  } catch (error) {
    const { message, cause } = error as PawlError;
    if (isMissing(cause) || message.includes("not a git repository")) return undefined;
    throw error;
  }
}

/** The copy spares git from reading unchanged files. Git trusts only entries older than the index, so it keeps its age. */
export async function copyIndex(from: string, to: string): Promise<void> {
  try {
    const { atime, mtimeMs } = await stat(from);
    await copyFile(from, to);
    await utimes(to, atime, Math.floor(mtimeMs / 1000));
  } catch (error) {
    if (!isMissing(error)) throw error;
  }
}

/** Puts a blob into the index in the place of a file. `top` is the top of the checkout. */
export async function stageAs(top: Place, name: string, blob: string): Promise<void> {
  const mode = (await stat(pathOf(top.cwd, name))).mode & 0o100 ? "100755" : "100644";
  await gitFields(top, ["update-index", "-z", "--index-info"], [`${mode} ${blob}\t${name}`]);
}

/** Adds a redacted copy of each new or changed file that holds a secret, and gives their names. */
async function addRedacted({ cwd, env }: Place, secrets: string[], copy: string): Promise<string[]> {
  if (secrets.length === 0) return [];
  const top = { cwd: (await git({ cwd, env }, "rev-parse", "--show-toplevel")).slice(0, -1), env };
  const listing = ["ls-files", "-z", "--modified", "--others", "--exclude-standard", "--", ...ALL_BUT_SECRETS];
  const added: string[] = [];
  for (const name of new Set(await gitFields(top, listing))) {
    if (!(await holdsSecret(pathOf(top.cwd, name), secrets))) continue;
    await copyRedacted(pathOf(top.cwd, name), copy, secrets);
    await stageAs(top, name, (await git(top, "hash-object", "-w", "--no-filters", copy)).trim());
    added.push(name);
  }
  return added;
}

/** In a unit's worktree, what `setup` made is no part of the work, even if the unit has staged it. Gives those files. */
async function undoSetup(place: Place, gitDir: string): Promise<string[]> {
  const setup = SetupFiles.read(gitDir);
  const names = setup.visible();
  const paths = names.map((name) => `:(top,literal)${name}`);
  if (names.length > 0) await gitFields(place, ["reset", "--quiet", setup.base, ...PATHS_ON_STDIN], paths);
  return names;
}

/** Pawl's own files may lie inside the work tree. */
export function ignoreRuns({ root }: RunFolders): Promise<void> {
  return writeFile(join(root, ".gitignore"), "*\n", { flag: "wx" }).catch(() => {});
}

/** Writes the work tree into the run's own object store, and gives its id and the place from which to read it. */
async function writeTree(folders: RunFolders, runId: string, user: Place): Promise<[string, Place] | undefined> {
  const repository = await locate(user);
  if (!repository) return undefined;
  const objects = join(folders.of(runId), "objects");
  await mkdir(objects, { recursive: true });
  await ignoreRuns(folders);
  const scratch = await mkdtemp(join(folders.of(runId), "index-"));
  const env = {
    ...user.env,
    GIT_OBJECT_DIRECTORY: objects,
    GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(repository.objects),
  };
  try {
    const place = { cwd: user.cwd, env: { ...env, GIT_INDEX_FILE: join(scratch, "index") } };
    await copyIndex(repository.index, place.env.GIT_INDEX_FILE);
    const added = await addRedacted(place, user.secrets ?? [], join(scratch, "redacted"));
    const passed = [...added, ...(await undoSetup(place, dirname(repository.index)))];
    const paths = [...ALL_BUT_SECRETS, ...passed.map((name) => `:(top,literal,exclude)${name}`)];
    await gitFields(place, ["add", "--all", "--ignore-errors", ...PATHS_ON_STDIN], paths);
    return [(await git(place, "write-tree")).trim(), { cwd: user.cwd, env }];
  } finally {
    await rm(scratch, { recursive: true });
  }
}

export async function snapshot(folders: RunFolders, runId: string, place: Place): Promise<string | null> {
  const written = await writeTree(folders, runId, place);
  return written ? `${runId}/${written[0]}` : null;
}

/** The snapshot names the run that keeps its objects, which for a rerun is an earlier one. */
export async function diff(folders: RunFolders, snapshot: string, user: Place): Promise<string> {
  const [runId, base] = snapshot.split("/") as [string, string];
  const written = await writeTree(folders, runId, user);
  if (!written) throw new PawlError("GIT_FAILED", `${user.cwd} is no longer in a git repository.`);
  const [tree, place] = written;
  return patch(place, base, tree);
}

export async function patch(place: Place, from: string, to: string): Promise<string> {
  const options = ["-r", "-p", "-M", "--no-ext-diff", "--no-textconv", "--no-color"];
  return withoutTokens(await git(place, "diff-tree", ...options, from, to));
}

/** From one snapshot to another, whatever the folder holds now. */
export function diffBetween(folders: RunFolders, from: string, to: string, { cwd, env }: Place): Promise<string> {
  const [older, newer] = [from.split("/"), to.split("/")] as [[string, string], [string, string]];
  const stores = [older, newer].map(([runId]) => JSON.stringify(join(folders.of(runId), "objects")));
  return patch({ cwd, env: { ...env, GIT_ALTERNATE_OBJECT_DIRECTORIES: stores.join(":") } }, older[1], newer[1]);
}
