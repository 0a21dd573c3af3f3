// Runs git for the steps outside the sandbox. An agent may have written any file here, so git must run none of them.
import { existsSync } from "node:fs";
import { type ExecResult, exec, StepFailure } from "./step.ts";

const SETTINGS = [
  // `core.hooksPath` often names a folder of the tree.
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "submodule.recurse=false",
  "push.followTags=false",
  // This comes after the user's own helpers, so that being logged in to `gh` is enough.
  "credential.helper=!gh auth git-credential",
].flatMap((setting) => ["-c", setting]);

const FALLBACK_IDENTITY = ["-c", "user.name=Pawl", "-c", "user.email=pawl@localhost"];

export function tryGit(args: string[], input?: string): ExecResult {
  return exec("git", [...SETTINGS, ...args], input);
}

export function git(...args: string[]): string {
  return gitWithInput(args, "");
}

export function gitWithInput(args: string[], input: string): string {
  const { status, stdout, stderr } = tryGit(args, input);
  if (status === 0) return stdout.trimEnd();
  throw new StepFailure(`git ${args[0]} failed:\n${stderr}`);
}

export function setting(name: string): string | undefined {
  return tryGit(["config", "--get", name]).stdout.trim() || undefined;
}

export function isAncestor(older: string, newer: string): boolean {
  return tryGit(["merge-base", "--is-ancestor", older, newer]).status === 0;
}

/** Makes a commit as the user, or as Pawl if git has no user configured. It moves no branch. */
export function commitTree(tree: string, parents: string[], message: string, options: string[] = []): string {
  const identity = tryGit(["var", "GIT_COMMITTER_IDENT"]).status === 0 ? [] : FALLBACK_IDENTITY;
  const args = [...identity, "commit-tree", ...options, ...parents.flatMap((parent) => ["-p", parent]), tree];
  const { status, stdout, stderr } = tryGit(args, `${message}\n`);
  if (status === 0) return stdout.trim();
  throw new StepFailure(`Could not commit:\n${stderr}`);
}

/** Fetches a remote's ref, and returns its commit. */
export function fetchCommit(remote: string, ref: string): string {
  git("fetch", "--quiet", "--no-tags", "--", remote, ref);
  return git("rev-parse", "FETCH_HEAD^{commit}");
}

export function remoteTip(remote: string, branch: string): string | undefined {
  const ref = `refs/heads/${branch}`;
  const lines = git("ls-remote", "--", remote, ref).split("\n");
  return lines.find((line) => line.endsWith(`\t${ref}`))?.split("\t")[0];
}

/** A workflow that runs as a child may be in the user's folder, where it must not reset or commit. */
export function isPawlsCheckout(): boolean {
  const top = git("rev-parse", "--show-toplevel");
  // Pawl keeps a record beside each checkout that it makes.
  return top.endsWith("/checkout") && existsSync(`${top}.json`);
}

/** Returns the branch of the run's own checkout, which is safe to reset. */
export function ownBranch(): string {
  if (isPawlsCheckout() && git("status", "--porcelain") === "") return git("branch", "--show-current");
  throw new StepFailure(
    "This workflow needs a clean checkout of its own. Start it by itself or from a task, and not as a step of another.",
  );
}
