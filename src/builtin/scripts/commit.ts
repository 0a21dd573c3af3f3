// Commits the run's work under the title from the step `finish`, and prints that step's summary.
import { git, isPawlsCheckout } from "../support/git.ts";
import { commitStaged, type Description, refuseSecrets, subjectOf } from "../support/staged.ts";
import { step } from "../support/step.ts";

step(({ outputOf }): string => {
  const description = outputOf<Description>("finish");
  if (isPawlsCheckout()) {
    git("add", "--all", ":/");
    refuseSecrets("HEAD");
    commitStaged(git("rev-parse", "HEAD"), subjectOf(description));
  }
  return description.summary;
});
