// Commits a fix, pushes it, and opens or updates its one pull request. Each part first checks whether it is done already.
import { code, fenced, lastOf, prose } from "../../base/markdown.ts";
import { costLine } from "../support/cost.ts";
import { git, isAncestor, remoteTip, tryGit } from "../support/git.ts";
import { api, findOpenPullRequest, gh } from "../support/github.ts";
import type { CommandResult, Commands, IssueStart } from "../support/outputs.ts";
import { commitStaged, type Description, refuseSecrets, stagedPaths, subjectOf } from "../support/staged.ts";
import { type Context, StepFailure, step } from "../support/step.ts";

const LOG_SHOWN = 6000;

/** Whoever wrote the issue may have talked the agent into changing CI, and a push would run that change. */
function refuseCiChanges({ repository, branch }: IssueStart, since: string): void {
  const paths = stagedPaths(since).filter((path) => /^\.github\/(workflows|actions)\//.test(path));
  if (paths.length === 0) return;
  throw new StepFailure(
    `Nothing was pushed, because GitHub would run ${paths.join(", ")} with the repository's secrets. Read the change in ${git("rev-parse", "--show-toplevel")}. There, either undo that part, or commit the change and run \`git push ${repository.push.remote} ${branch}\`. Then resume.`,
  );
}

function push({ repository, branch }: IssueStart, tip: string): void {
  const { remote } = repository.push;
  const { status, stderr } = tryGit(["push", "--quiet", "--no-verify", "--", remote, `${tip}:refs/heads/${branch}`]);
  if (status === 0) return;
  throw new StepFailure(
    `${stderr}\nThe push to ${remote} was rejected. The fix is kept on your branch ${branch}. Remove the cause, then resume.`,
  );
}

function bodyOf({ outputOf }: Context<unknown>, { issue }: IssueStart, { summary }: Description): string {
  const { command } = outputOf<{ command: string }>("reproduce");
  return [
    `Fixes #${issue.number}.`,
    prose(summary),
    "### Evidence",
    `Before the fix, ${code(command)} failed:`,
    fenced(lastOf(outputOf<CommandResult>("before").log, LOG_SHOWN)),
    `With the fix it passes, and so does ${code(outputOf<Commands>("project").check)}. A model has judged the change against the issue. No person has read it yet.`,
    "---",
    costLine(),
  ].join("\n\n");
}

step((context): string => {
  const started = context.outputOf<IssueStart>("issue");
  const { repository, branch, base, start, issue } = started;
  if (started.pull_request !== null) return started.pull_request;
  const fix = context.outputOf<Description>("fix");
  const title = subjectOf(fix);
  git("add", "--all", ":/");
  if (stagedPaths(start).length === 0) throw new StepFailure("The fix changes no file, so there is nothing to push.");
  const pushed = remoteTip(repository.push.remote, branch);
  // Squash everything new into one commit, so that no agent's commits or reverted changes are published.
  const parent = pushed && isAncestor(start, pushed) && isAncestor(pushed, "HEAD") ? pushed : start;
  refuseSecrets(parent);
  refuseCiChanges(started, parent);
  const tip = commitStaged(parent, `${title}\n\nFixes #${issue.number}`);
  if (tip !== pushed) push(started, tip);

  const body = bodyOf(context, started, fix);
  const existing = findOpenPullRequest(repository, branch);
  if (existing) {
    api("update the pull request", repository, "PATCH", `repos/${repository.name}/pulls/${existing.number}`, {
      title,
      body,
    });
    return existing.url;
  }
  const isFork = repository.push.remote !== repository.remote;
  const head = isFork ? `${repository.push.owner}:${branch}` : branch;
  const args = [
    "pr",
    "create",
    "--draft",
    "--repo",
    repository.url,
    `--base=${base}`,
    `--head=${head}`,
    `--title=${title}`,
    "--body-file",
    "-",
  ];
  return gh(`open a pull request for ${branch}, which has been pushed`, args, body);
});
