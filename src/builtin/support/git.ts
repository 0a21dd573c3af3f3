// Git, for the steps that hold the user's log-in. An agent may have written any file here, so nothing in the tree is run.
import { existsSync } from "node:fs";
import { exec, type Ran, StepFailure } from "./step.ts";

const SETTINGS = [
  // `core.hooksPath` often names a folder of the tree.
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "submodule.recurse=false",
  "push.followTags=false",
  // It comes after the user's own helpers, so a log-in to `gh` alone is enough.
  "credential.helper=!gh auth git-credential",
].flatMap((setting) => ["-c", setting]);

export function tryGit(args: string[], input?: string): Ran {
  return exec("git", [...SETTINGS, ...args], input);
}

export function git(...args: string[]): string {
  const { status, stdout, stderr } = tryGit(args);
  if (status === 0) return stdout.trimEnd();
  throw new StepFailure(`git ${args[0]} failed:\n${stderr}`);
}

export function setting(name: string): string | undefined {
  return tryGit(["config", "--get", name]).stdout.trim() || undefined;
}

export function isAncestor(older: string, newer: string): boolean {
  return tryGit(["merge-base", "--is-ancestor", older, newer]).status === 0;
}

/** Gives the commit that a remote's ref names. */
export function fetchCommit(remote: string, ref: string): string {
  git("fetch", "--quiet", "--no-tags", "--", remote, ref);
  return git("rev-parse", "FETCH_HEAD^{commit}");
}

export function remoteTip(remote: string, branch: string): string | undefined {
  const ref = `refs/heads/${branch}`;
  const lines = git("ls-remote", "--", remote, ref).split("\n");
  return lines.find((line) => line.endsWith(`\t${ref}`))?.split("\t")[0];
}

/** The branch of the run's own checkout. As a child, a workflow may find itself in the user's folder, and must not reset that. */
export function ownBranch(): string {
  // Pawl keeps a record beside each checkout that it makes.
  const isPawls =
    existsSync(`${git("rev-parse", "--show-toplevel")}.json`) &&
    git("rev-parse", "--show-toplevel").endsWith("/checkout");
  if (isPawls && git("status", "--porcelain") === "") return git("branch", "--show-current");
  throw new StepFailure(
    "This workflow needs a clean checkout of its own. Start it by itself or from a task, and not as a step of another.",
  );
}
