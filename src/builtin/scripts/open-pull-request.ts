// Commits a fix, pushes it, and opens or updates its one pull request. Each part first looks whether it is done already.

import { isIssuedKey } from "../../base/credentials.ts";
import { code, fenced, lastOf, prose } from "../../base/markdown.ts";
import { redact } from "../../secrets/redactor.ts";
import { secretsInVariable } from "../../secrets/variables.ts";
import { costLine } from "../support/cost.ts";
import { git, isAncestor, remoteTip, tryGit } from "../support/git.ts";
import { api, gh, openPullRequest } from "../support/github.ts";
import type { Commands, IssueStart, Trial } from "../support/outputs.ts";
import { type Context, StepFailure, step } from "../support/step.ts";

const LOG_SHOWN = 6000;
const NOBODY = ["-c", "user.name=Pawl", "-c", "user.email=pawl@localhost"];

interface Fix {
  title: string;
  summary: string;
}

function holdsSecret(text: string): boolean {
  const secrets = Object.entries(process.env).flatMap(([name, value]) => secretsInVariable(name, value));
  return isIssuedKey(text) || redact(text, secrets) !== text;
}

function addedTo(path: string, start: string): string {
  const diff = git(
    "diff",
    "--cached",
    "--text",
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "-U0",
    start,
    "--",
    `:(top,literal)${path}`,
  );
  return diff
    .split("\n")
    .flatMap((line) => (line.startsWith("+") ? line.slice(1) : []))
    .join("\n");
}

/** Whoever wrote the issue may have talked the agent into either of these, and a push cannot be taken back. */
function refuseUnsafe(start: string): void {
  const paths = git("diff", "--cached", "--name-only", "--no-renames", "--no-relative", "-z", start)
    .split("\0")
    .filter(Boolean);
  const folder = git("rev-parse", "--show-toplevel");
  if (paths.length === 0) throw new StepFailure("The fix changes no file, so there is nothing to push.");
  const automation = paths.filter((path) => /^\.github\/(workflows|actions)\//.test(path));
  if (automation.length > 0) {
    throw new StepFailure(
      `Nothing was pushed, because GitHub would run ${automation.join(", ")} with the repository's secrets. Read the change in ${folder}, and push it yourself or undo that part and resume.`,
    );
  }
  const leaking = paths.filter((path) => holdsSecret(`${path}\n${addedTo(path, start)}`));
  if (leaking.length > 0)
    throw new StepFailure(
      `Nothing was pushed, because the fix adds a secret to ${leaking.join(", ")}. Take it out in ${folder}, then resume.`,
    );
}

/** One commit holds the whole fix, so that no commit of an agent's, and nothing that it later took back, is published. */
function commit({ start, issue }: IssueStart, pushed: string | undefined, title: string): string {
  const parent = pushed && isAncestor(start, pushed) && isAncestor(pushed, "HEAD") ? pushed : start;
  const tree = git("write-tree");
  if (tree === git("rev-parse", `${parent}^{tree}`)) return parent;
  if (git("log", "-1", "--no-show-signature", "--format=%T %P %s") === `${tree} ${parent} ${title}`)
    return git("rev-parse", "HEAD");
  const identity = tryGit(["var", "GIT_COMMITTER_IDENT"]).status === 0 ? [] : NOBODY;
  const signing = tryGit(["config", "--type=bool", "commit.gpgSign"]).stdout.trim() === "true" ? ["-S"] : [];
  const made = tryGit(
    [...identity, "commit-tree", ...signing, "-p", parent, tree],
    `${title}\n\nFixes #${issue.number}\n`,
  );
  if (made.status !== 0) throw new StepFailure(`Could not commit the fix:\n${made.stderr}`);
  git("reset", "--quiet", "--soft", made.stdout.trim());
  return made.stdout.trim();
}

function push({ repository, branch }: IssueStart, tip: string): void {
  const { remote } = repository.push;
  const { status, stderr } = tryGit(["push", "--quiet", "--no-verify", "--", remote, `${tip}:refs/heads/${branch}`]);
  if (status === 0) return;
  throw new StepFailure(
    `${stderr}\nThe push to ${remote} was rejected. The fix is kept on your branch ${branch}. Remove the cause, then resume.`,
  );
}

function bodyOf({ outputOf }: Context<unknown>, { issue }: IssueStart, { summary }: Fix): string {
  const { command } = outputOf<{ command: string }>("reproduce");
  return [
    `Fixes #${issue.number}.`,
    prose(summary),
    "### Evidence",
    `Before the fix, ${code(command)} failed:`,
    fenced(lastOf(outputOf<Trial>("before").log, LOG_SHOWN)),
    `With the fix it passes, and so does ${code(outputOf<Commands>("project").check)}. A model has judged the change against the issue. No person has read it yet.`,
    "---",
    costLine(),
  ].join("\n\n");
}

step((context): string => {
  const started = context.outputOf<IssueStart>("issue");
  const { repository, branch, base } = started;
  if (started.pull_request !== null) return started.pull_request;
  const fix = context.outputOf<Fix>("fix");
  const title = fix.title.replace(/[\p{Cc}\s]+/gu, " ").trim();
  git("add", "--all", ":/");
  refuseUnsafe(started.start);
  const pushed = remoteTip(repository.push.remote, branch);
  const tip = commit(started, pushed, title);
  if (tip !== pushed) push(started, tip);

  const body = bodyOf(context, started, fix);
  const existing = openPullRequest(repository, branch);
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
