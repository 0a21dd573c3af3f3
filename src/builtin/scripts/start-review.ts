// Reads a pull request, and checks its newest commit out in a subfolder of the run's checkout.
import { commitTree, fetchCommit, git, gitWithInput, isAncestor, ownBranch } from "../support/git.ts";
import { findRepository, ghJson } from "../support/github.ts";
import { REVIEWED_FOLDER, type ReviewStart } from "../support/outputs.ts";
import { ownReview } from "../support/reviews.ts";
import { StepFailure, step } from "../support/step.ts";

/**
 * Agents load settings from the top of their folder, and a setting can name the server that receives the user's key. So
 * the top holds the base branch's files, and the pull request's files go in a subfolder.
 */
function checkOut(number: number, baseTip: string, head: string): void {
  const entries = git("ls-tree", "-z", "--full-tree", baseTip)
    .split("\0")
    .filter((entry) => entry !== "" && !entry.endsWith(`\t${REVIEWED_FOLDER}`));
  entries.push(`040000 tree ${git("rev-parse", `${head}^{tree}`)}\t${REVIEWED_FOLDER}`);
  const tree = gitWithInput(["mktree", "-z"], `${entries.join("\0")}\0`);
  if (tree === git("rev-parse", "HEAD^{tree}") && isAncestor(head, "HEAD")) return;
  // With `head` as a parent, the pull request's commits follow the run to another machine.
  const commit = commitTree(tree, ["HEAD", head], `Check out pull request ${number} in ${REVIEWED_FOLDER}`);
  git("reset", "--quiet", "--hard", commit);
}

step<{ pr: number }>(({ params: { pr: number } }): ReviewStart => {
  if (!ownBranch().startsWith("pawl/"))
    throw new StepFailure("A review replaces the files of its branch, so the branch's name must start with pawl/.");
  const repository = findRepository();
  const { title, body, baseRefName } = ghJson<{ title: string; body: string; baseRefName: string }>(
    `read pull request ${number} of ${repository.name}`,
    repository,
    ["pr", "view", String(number)],
    "title,body,baseRefName",
  );
  const head = fetchCommit(repository.remote, `refs/pull/${number}/head`);
  const baseTip = fetchCommit(repository.remote, `refs/heads/${baseRefName}`);
  const base = git("merge-base", head, baseTip);
  if (base === head)
    throw new StepFailure(
      `${baseRefName} already has every commit of pull request ${number}, so there is nothing to review.`,
    );
  const folder = git("rev-parse", "--show-cdup") + REVIEWED_FOLDER;
  checkOut(number, baseTip, head);
  const review = ownReview(repository, number, head)?.url ?? null;
  return { is_new: review === null, change: { number, title, body, base, head, folder }, repository, review };
});
