import { execFile } from "node:child_process";
import { PawlError } from "../../base/errors.ts";

const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;
/**
 * These override the user's settings, so that git runs no hooks, writes nothing beside the index, and survives power
 * loss.
 */
const SETTINGS = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.splitIndex=false",
  // A unit could otherwise make git read one object in place of another.
  "core.useReplaceRefs=false",
  // With this on, git would assume that every file Pawl checks out is unchanged, and would miss the work.
  "core.ignoreStat=false",
  "core.safecrlf=false",
  "core.quotePath=false",
  "core.fsync=loose-object,reference",
  "core.fsyncMethod=batch",
  // A new file stays where its author put it, even if the other side renamed the folder.
  "merge.directoryRenames=false",
  // Pawl fetches only between the user's repository and its own copies of it.
  "protocol.file.allow=always",
].flatMap((setting) => ["-c", setting]);

/** The commands for which exit code 1 is an answer, and not a failure. */
const MAY_EXIT_WITH_ONE = ["check-ignore", "config", "merge-base", "merge-tree", "rev-parse", "symbolic-ref"];

/** The folder and environment that git runs with. */
export interface GitContext {
  cwd: string;
  env: NodeJS.ProcessEnv;
}

export function gitBytes({ cwd, env }: GitContext, args: string[], input?: Buffer): Promise<Buffer> {
  return new Promise((done, fail) => {
    const options = {
      cwd,
      env: { ...env, LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0" },
      maxBuffer: MAX_OUTPUT_BYTES,
      encoding: "buffer",
    } as const;
    const child = execFile("git", [...SETTINGS, ...args], options, (error, stdout, stderr) => {
      if (!error || (error.code === 1 && MAY_EXIT_WITH_ONE.includes(args[0] as string))) return done(stdout);
      const message = `git ${args[0]} failed in ${cwd}: ${stderr.toString().trim() || error.message}`;
      fail(new PawlError("GIT_FAILED", message, { cause: error }));
    });
    child.stdin?.on("error", () => {}).end(input);
  });
}

export async function git(repo: GitContext, ...args: string[]): Promise<string> {
  return (await gitBytes(repo, args)).toString();
}

/** Runs a command that prints one id or name. */
export async function gitWord(repo: GitContext, ...args: string[]): Promise<string> {
  return (await git(repo, ...args)).trim();
}

/**
 * Runs a command that reads and prints NUL-terminated fields. Each character is one byte, as names may not be UTF-8.
 */
export async function gitFields(repo: GitContext, args: string[], input: string[] = []): Promise<string[]> {
  const printed = await gitBytes(repo, args, Buffer.from(input.map((field) => `${field}\0`).join(""), "latin1"));
  return printed.toString("latin1").split("\0").slice(0, -1);
}

/** Resolves a name to a commit id, or to an empty string if there is no such commit. */
export function commitOf(repo: GitContext, name: string): Promise<string> {
  return gitWord(repo, "rev-parse", "--quiet", "--verify", "--end-of-options", `${name}^{commit}`);
}

export async function isAncestor(repo: GitContext, older: string, newer: string): Promise<boolean> {
  return (await gitWord(repo, "merge-base", older, newer)) === older;
}

export function commitTree(repo: GitContext, tree: string, parents: string[], message: string): Promise<string> {
  const own = [...new Set(parents)].filter(Boolean).flatMap((parent) => ["-p", parent]);
  return gitWord(repo, "commit-tree", "--no-gpg-sign", ...own, "-m", message, tree);
}

/** Returns the same context with Pawl as author and committer. */
export function asPawl({ cwd, env }: GitContext): GitContext {
  const roles = ["AUTHOR", "COMMITTER"].flatMap((role) => [
    [`GIT_${role}_NAME`, "Pawl"],
    [`GIT_${role}_EMAIL`, "pawl@localhost"],
  ]);
  return { cwd, env: { ...env, ...Object.fromEntries(roles) } };
}
