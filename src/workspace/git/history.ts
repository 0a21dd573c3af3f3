import { textOf } from "../disk.ts";
import type { RunSecrets } from "../secrets.ts";
import { fetchFrom } from "./clone.ts";
import { type GitContext, git, gitBytes, gitFields } from "./run.ts";

/** The format indents the commit message, so that none of its lines looks like a removed line of the diff. */
const HISTORY = ["-p", "-m", "-U0", "--text", "--no-ext-diff", "--no-textconv", "--no-color", "--format=%w(0,1,1)%B"];

/** Whether the commits in `from..to` contain a secret, in a file's content, a file's name or a message. */
export async function hasSecret(repo: GitContext, secrets: RunSecrets, from: string, to: string): Promise<boolean> {
  if (from === to || secrets.isEmpty) return false;
  const range = from === "" ? to : `${from}..${to}`;
  const history = await gitBytes(repo, ["log", ...HISTORY, range, "--"]).catch(() => undefined);
  // History that is too large to search is assumed to contain a secret.
  if (history === undefined) return true;
  const lines = history.toString("latin1").split("\n");
  const added = lines.filter((line) => !/^(-|@@)/.test(line)).map((line) => line.replace(/^[+ ]/, ""));
  return secrets.areIn(added.join("\n"));
}

/** Returns the files to which one commit adds a secret. */
export async function filesWithSecrets(
  repo: GitContext,
  secrets: RunSecrets,
  parent: string,
  commit: string,
): Promise<string[]> {
  if (!(await hasSecret(repo, secrets, parent, commit))) return [];
  const names = await gitFields(repo, ["diff-tree", "-r", "-z", "--name-only", "--diff-filter=d", parent, commit]);
  const withSecrets: string[] = [];
  for (const name of names) {
    const content = await gitBytes(repo, ["cat-file", "blob", `${commit}:${textOf(name)}`]).catch(() => Buffer.of());
    if (await secrets.areIn(`${name}\0${content.toString("latin1")}`)) withSecrets.push(name);
  }
  // The list may be empty, since `hasSecret` also reports a commit that is too large to search as a whole.
  return withSecrets;
}

async function branchesOf(repo: GitContext): Promise<string[]> {
  return (await git(repo, "for-each-ref", "--format=%(refname)", "refs/heads")).split("\n").filter(Boolean);
}

export interface NewBranches {
  copy: GitContext;
  into: GitContext;
  /** The branches that the copy started with. */
  known: string[];
  /** The commit that it started from. */
  base: string;
  secrets: RunSecrets;
}

/** Fetches the branches that were created in a copy, never moving an existing one. Returns those that it skipped. */
export async function adoptBranches({ copy, into, known, base, secrets }: NewBranches): Promise<string[]> {
  const made = (await branchesOf(copy)).filter((name) => !known.includes(name));
  const existing = made.length > 0 ? await branchesOf(into) : [];
  const left: string[] = [];
  for (const name of made) {
    const isSafe = !existing.includes(name) && !(await hasSecret(copy, secrets, base, name));
    // Another unit may have just made a branch of the same name, or one that makes this name impossible.
    const fetch = (): Promise<boolean> =>
      fetchFrom(into, copy.env.GIT_DIR as string, [`${name}:${name}`]).then(
        () => true,
        () => false,
      );
    if (!isSafe || !(await fetch())) left.push(name.replace("refs/heads/", ""));
  }
  return left;
}
