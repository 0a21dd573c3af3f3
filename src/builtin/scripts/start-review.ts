// Reads a pull request, and puts the run's checkout at its newest commit.
import { fetchCommit, git, ownBranch } from "../support/git.ts";
import { findRepository, ghJson } from "../support/github.ts";
import type { ReviewStart } from "../support/outputs.ts";
import { ownReview } from "../support/reviews.ts";
import { StepFailure, step } from "../support/step.ts";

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
  const base = git("merge-base", head, fetchCommit(repository.remote, `refs/heads/${baseRefName}`));
  if (base === head)
    throw new StepFailure(
      `${baseRefName} already has every commit of pull request ${number}, so there is nothing to review.`,
    );
  git("reset", "--quiet", "--hard", head);
  const review = ownReview(repository, number, head)?.url ?? null;
  return { is_new: review === null, change: { number, title, body, base, head }, repository, review };
});
