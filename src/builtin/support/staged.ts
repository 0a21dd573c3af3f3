// Checks and commits the staged files, which hold the agents' work.
import { containsCredential } from "../../base/credentials.ts";
import { redact } from "../../secrets/redactor.ts";
import { secretsInVariable } from "../../secrets/variables.ts";
import { commitTree, git, tryGit } from "./git.ts";
import { StepFailure } from "./step.ts";

const PLAIN_DIFF = ["diff", "--cached", "--text", "--no-ext-diff", "--no-textconv", "--no-color", "-U0"];

/** The last agent's description of the work. */
export interface Description {
  title: string;
  summary: string;
}

export function subjectOf({ title }: Description): string {
  return title.replace(/[\p{Cc}\s]+/gu, " ").trim();
}

/** Returns the staged paths that differ from a commit, relative to the top of the repository. */
export function stagedPaths(since: string): string[] {
  return git("diff", "--cached", "--name-only", "--no-renames", "--no-relative", "-z", since)
    .split("\0")
    .filter(Boolean);
}

function addedLines(path: string, since: string): string {
  const lines = git(...PLAIN_DIFF, since, "--", `:(top,literal)${path}`).split("\n");
  return lines.flatMap((line) => (line.startsWith("+") ? line.slice(1) : [])).join("\n");
}

export function refuseSecrets(since: string): void {
  const secrets = Object.entries(process.env).flatMap(([name, value]) => secretsInVariable(name, value));
  const holdsSecret = (text: string): boolean => containsCredential(text) || redact(text, secrets) !== text;
  const paths = stagedPaths(since).filter((path) => holdsSecret(`${path}\n${addedLines(path, since)}`));
  if (paths.length === 0) return;
  throw new StepFailure(
    `Nothing was committed, because the change adds a secret to ${paths.join(", ")}. Take it out in ${git("rev-parse", "--show-toplevel")}, then resume.`,
  );
}

/** Makes one commit of the staged files on `parent`, moves the branch to it and returns it. It is safe to repeat. */
export function commitStaged(parent: string, message: string): string {
  const tree = git("write-tree");
  if (tree === git("rev-parse", `${parent}^{tree}`)) return parent;
  if (git("log", "-1", "--no-show-signature", "--format=%T %P %B") === `${tree} ${parent} ${message}`)
    return git("rev-parse", "HEAD");
  const signs = tryGit(["config", "--type=bool", "commit.gpgSign"]).stdout.trim() === "true";
  const commit = commitTree(tree, [parent], message, signs ? ["-S"] : []);
  git("reset", "--quiet", "--soft", commit);
  return commit;
}
