// Reads an issue, and puts the run's checkout at the newest commit of the branch that the fix is for.
import { fetchCommit, git, ownBranch, remoteTip } from "../support/git.ts";
import { findRepository, ghJson, openPullRequest, type Repository } from "../support/github.ts";
import type { Issue, IssueStart } from "../support/outputs.ts";
import { StepFailure, step } from "../support/step.ts";

const MOST_COMMENTS = 30;

interface Viewed extends Omit<Issue, "comments"> {
  url: string;
  comments: { author: { login: string } | null; body: string; isMinimized: boolean }[];
}

function readIssue(repository: Repository, number: number): Issue {
  const doing = `read issue ${number} of ${repository.name}`;
  const { title, body, url, comments } = ghJson<Viewed>(
    doing,
    repository,
    ["issue", "view", String(number)],
    "title,body,url,comments",
  );
  if (!/\/issues\/\d+$/.test(url)) throw new StepFailure(`${url} is a pull request, and not an issue.`);
  const shown = comments.filter(({ isMinimized }) => !isMinimized).slice(-MOST_COMMENTS);
  return {
    number,
    title,
    body,
    comments: shown.map((each) => ({ author: each.author?.login ?? "ghost", body: each.body })),
  };
}

step<{ issue: number; base?: string }>(({ params }): IssueStart => {
  const branch = ownBranch();
  const repository = findRepository();
  const issue = readIssue(repository, params.issue);
  const base = params.base ?? repository.defaultBranch;
  const existing = openPullRequest(repository, branch);
  // A branch that the user has named is worked on as it stands.
  if (!existing && branch.startsWith("pawl/")) {
    const { remote } = repository.push;
    if (remoteTip(remote, branch)) {
      throw new StepFailure(
        `${remote} has a branch ${branch} with no open pull request. Open one for it, or delete it with \`git push ${remote} --delete ${branch}\`. Then resume.`,
      );
    }
    git("reset", "--quiet", "--hard", fetchCommit(repository.remote, `refs/heads/${base}`));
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
