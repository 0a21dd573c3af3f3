import { git, setting } from "./git.ts";
import { exec, StepFailure } from "./step.ts";

const NOT_LOGGED_IN = 4;

export interface Repository {
  /** As in `https://github.com/owner/name`. */
  url: string;
  /** `owner/name` */
  name: string;
  defaultBranch: string;
  /** The remote to fetch it from. */
  remote: string;
  /** Where the user's branches go, which is their fork if they have one. */
  push: { remote: string; owner: string };
}

/** `doing` completes the sentence "Could not …". */
export function gh(doing: string, args: string[], input?: string): string {
  const { status, stdout, stderr, isMissing } = exec("gh", args, input);
  if (status === 0) return stdout.trim();
  if (isMissing)
    throw new StepFailure(
      "GitHub's command line, gh, is not on the PATH. Install it from https://cli.github.com, then resume.",
    );
  // With GH_HOST set, gh sends its request even when logged out and exits with a generic error, so check separately.
  if (
    status === NOT_LOGGED_IN ||
    (process.env.GH_HOST && exec("gh", ["auth", "token", "--hostname", process.env.GH_HOST]).status !== 0)
  )
    throw new StepFailure("gh is not logged in. Run `gh auth login` or set GH_TOKEN, then resume.");
  throw new StepFailure(`Could not ${doing}:\n${stderr}`);
}

/** Runs a command such as `issue view` on the repository, and returns these fields. */
export function ghJson<Result>(doing: string, { url }: Repository, args: string[], fields: string): Result {
  return JSON.parse(gh(doing, [...args, "--repo", url, "--json", fields]));
}

export function api<Result>(doing: string, { url }: Repository, method: string, path: string, body: object): Result {
  const args = ["api", "--hostname", new URL(url).hostname, "--method", method, path, "--input", "-"];
  return JSON.parse(gh(doing, args, JSON.stringify(body)));
}

function nameAt(remote: string): string | undefined {
  return /[:/]([^/:]+\/[^/]+?)(\.git)?\/?$/.exec(setting(`remote.${remote}.url`) ?? "")?.[1];
}

/** Returns the GitHub repository that `gh` associates with this checkout. */
export function findRepository(): Repository {
  const viewed = gh("find this repository on GitHub", ["repo", "view", "--json", "url,nameWithOwner,defaultBranchRef"]);
  const { url, nameWithOwner: name, defaultBranchRef } = JSON.parse(viewed);
  const remotes = git("remote").split("\n").filter(Boolean);
  const own = setting("remote.pushDefault") ?? (remotes.includes("origin") ? "origin" : (remotes[0] ?? url));
  // No remote matches if the repository has been renamed, but GitHub then redirects the old address.
  const remote = [own, ...remotes].find((each) => nameAt(each)?.toLowerCase() === name.toLowerCase()) ?? own;
  const [owner] = ((remote === own ? undefined : nameAt(own)) ?? name).split("/");
  return { url, name, defaultBranch: defaultBranchRef.name, remote, push: { remote: own, owner } };
}

export interface PullRequest {
  number: number;
  url: string;
}

export function findOpenPullRequest(repository: Repository, branch: string): PullRequest | undefined {
  const found = ghJson<(PullRequest & { headRepositoryOwner: { login: string } | null })[]>(
    "list the pull requests",
    repository,
    ["pr", "list", "--state", "open", "--head", branch],
    "number,url,headRepositoryOwner",
  );
  // Check the owner, since anyone can open a pull request from a branch of this name in their own fork.
  return found.find((each) => each.headRepositoryOwner?.login.toLowerCase() === repository.push.owner.toLowerCase());
}
