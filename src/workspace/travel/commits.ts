// Packs and unpacks the commits that another clone cannot fetch from a remote.
import { hostname } from "node:os";
import { PawlError } from "../../base/errors.ts";
import { filesWithSecrets, hasSecret } from "../git/history.ts";
import { commitOf, type GitContext, git, gitBytes } from "../git/run.ts";
import type { RunSecrets } from "../secrets.ts";

/** The most that one checkpoint may add to the commits that a remote has, after compression. */
export const MAX_TRAVEL_BYTES = 32 * 1024 * 1024;

export interface Commits {
  head: string;
  /** The commits that the pack builds on, which a remote has. */
  needs: string[];
  /** The pack, in base64. It is omitted when a remote has `head` itself. */
  pack?: string;
}

export function tooLarge(what: string): PawlError {
  return new PawlError(
    "CHECKPOINT_FAILED",
    `${what} over ${MAX_TRAVEL_BYTES / 2 ** 20} MiB, and cannot go to another machine`,
    {
      hint: "Push what is committed, and remove large files or have git ignore them. Then resume.",
    },
  );
}

export function holdsSecret(where: string, advice = "or have git ignore the file"): PawlError {
  return new PawlError("SECRET_FOUND", `The files cannot go to another machine, since there is a secret in ${where}`, {
    hint: `Take it out on ${hostname()}, ${advice}. Then resume.`,
  });
}

export async function packCommits(repo: GitContext, head: string, secrets: RunSecrets): Promise<Commits> {
  const listed =
    head === ""
      ? []
      : (await git(repo, "rev-list", "--boundary", head, "--not", "--remotes")).split("\n").filter(Boolean);
  if (listed.length === 0) return { head, needs: head === "" ? [] : [head] };
  const needs = listed.filter((line) => line.startsWith("-")).map((line) => line.slice(1));
  const [base = ""] = needs;
  if (await hasSecret(repo, secrets, base, head)) {
    const names = base === "" ? [] : await filesWithSecrets(repo, secrets, base, head);
    throw holdsSecret(
      `a commit that is not pushed${names.length > 0 ? `, in ${await secrets.listNames(names)}` : ""}`,
      "and out of the history of the branch, in the checkout and in that machine's clone",
    );
  }
  const revisions = [head, ...needs.map((id) => `^${id}`), ""].join("\n");
  const pack = await gitBytes(repo, ["pack-objects", "--revs", "--stdout", "--quiet"], Buffer.from(revisions));
  if (pack.length > MAX_TRAVEL_BYTES) throw tooLarge("The unpushed commits are");
  return { head, needs, pack: pack.toString("base64") };
}

/** Adds the commits to a repository, under a ref that is removed with the run. */
export async function unpackCommits(home: GitContext, { head, needs, pack }: Commits, run: string): Promise<void> {
  if (head === "") return;
  const firstMissing = async (): Promise<string | undefined> => {
    for (const id of needs) if (!(await commitOf(home, id))) return id;
    return undefined;
  };
  if (!(await commitOf(home, head))) {
    const quietly = { ...home, env: { ...home.env, GIT_TERMINAL_PROMPT: "0" } };
    const fetch = ["fetch", "--all", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
    const failure =
      (await firstMissing()) && (await git(quietly, ...fetch).catch((error: Error) => `. ${error.message}`));
    const missing = await firstMissing();
    if (missing) {
      const message = `The clone on ${hostname()} lacks the commit ${missing.slice(0, 12)}, and could not fetch it${failure}`;
      throw new PawlError("GIT_FAILED", message, {
        hint: "Give that clone a remote that has the commit, then resume.",
      });
    }
    if (pack) await gitBytes(home, ["index-pack", "--stdin"], Buffer.from(pack, "base64"));
  }
  await git(home, "update-ref", `refs/pawl/${run}/origin/${head}`, head);
}
