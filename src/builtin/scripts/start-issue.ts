// Reads an issue, and puts the run's checkout at the newest commit of the branch that the fix is for.
import { fetchCommit, git, ownBranch, remoteTip, tryGit } from "../support/git.ts";
import { findOpenPullRequest, findRepository, ghJson, type Repository } from "../support/github.ts";
import type { Issue, IssueStart } from "../support/outputs.ts";
import { StepFailure, step } from "../support/step.ts";

const MAX_COMMENTS = 30;

interface Viewed extends Omit<Issue, "comments"> {
  url: string;
  closed: boolean;
  comments: { author: { login: string } | null; body: string; isMinimized: boolean }[];
}

function readIssue(repository: Repository, number: number): Issue & { closed: boolean } {
  const doing = `read issue ${number} of ${repository.name}`;
  const { title, body, url, closed, comments } = ghJson<Viewed>(
    doing,
    repository,
    ["issue", "view", String(number)],
    "title,body,url,closed,comments",
  );
  if (!/\/issues\/\d+$/.test(url)) throw new StepFailure(`${url} is a pull request, and not an issue.`);
  const shown = comments.filter(({ isMinimized }) => !isMinimized).slice(-MAX_COMMENTS);
  return {
    number,
    title,
    body,
    closed,
    comments: shown.map((each) => ({ author: each.author?.login ?? "ghost", body: each.body })),
  };
}

/** The checkout starts at the user's HEAD, which may have commits that do not belong in the pull request. */
function resetToBase(repository: Repository, branch: string, base: string): void {
  const { remote } = repository.push;
  if (remoteTip(remote, branch)) {
    throw new StepFailure(
      `${remote} has a branch ${branch} with no open pull request. Open one for it, or delete it with \`git push ${remote} --delete ${branch}\`. Then resume.`,
    );
  }
  git("reset", "--quiet", "--hard", fetchCommit(repository.remote, `refs/heads/${base}`));
}

/** Checks that the user can push, before any money is spent on an agent. */
function checkPush({ push: { remote } }: Repository, branch: string): void {
  const { status, stderr } = tryGit(["push", "--dry-run", "--no-verify", "--", remote, `HEAD:refs/heads/${branch}`]);
  if (status === 0) return;
  throw new StepFailure(
    `${stderr}\nThe fix could not be pushed to ${remote}, so no agent was started. Remove the cause, then resume. To push to a fork, run \`gh repo fork --remote\` and start a new run.`,
  );
}

step<{ issue: number; base?: string }>(({ params }): IssueStart => {
  const branch = ownBranch();
  const repository = findRepository();
  const { closed, ...issue } = readIssue(repository, params.issue);
  const base = params.base ?? repository.defaultBranch;
  const existing = findOpenPullRequest(repository, branch);
  if (!existing) {
    if (closed) throw new StepFailure(`Issue ${issue.number} is closed. To fix it anyway, reopen it and resume.`);
    // A branch that the user named is not reset.
    if (branch.startsWith("pawl/")) resetToBase(repository, branch, base);
    checkPush(repository, branch);
  }
  return {
    is_new: !existing,
    issue,
    repository,
    branch,
    base,
    start: git("rev-parse", "HEAD"),
    pull_request: existing?.url ?? null,
  };
});
