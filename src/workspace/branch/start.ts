// Decides which branches a run may work on, and which commit it starts from.
import { PawlError } from "../../base/errors.ts";
import { commitOf, type GitContext, git } from "../git/run.ts";

export async function refuseIfCheckedOut(source: GitContext, name: string): Promise<void> {
  const worktrees = (await git(source, "worktree", "list", "--porcelain")).split("\n\n");
  const user = worktrees.find((each) => each.split("\n").includes(`branch refs/heads/${name}`));
  if (!user) return;
  throw new PawlError("BRANCH_IN_USE", `The branch ${name} is checked out in ${/^worktree (.*)/.exec(user)?.[1]}`, {
    hint: "Switch to another branch there, or name another branch for the run.",
  });
}

/** Returns the commit that a run on this branch starts from, or throws if the branch cannot be used. */
export async function startOfBranch(source: GitContext, name: string, startPoint?: string): Promise<string> {
  const ref = `refs/heads/${name}`;
  const isValid = await git(source, "check-ref-format", ref).then(
    () => !name.startsWith("-") && name !== "HEAD",
    () => false,
  );
  if (!isValid) throw new PawlError("BRANCH_INVALID", `"${name}" is not a name that git allows for a branch`);
  await refuseIfCheckedOut(source, name);
  const refs = (await git(source, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes")).split("\n");
  const other = refs.find((each) => each.startsWith(`${ref}/`) || (each !== "" && ref.startsWith(`${each}/`)));
  if (other) {
    const message = `Git cannot have a branch ${name} beside the branch ${other.replace("refs/heads/", "")}`;
    throw new PawlError("BRANCH_INVALID", message, { hint: "Name another branch for the run." });
  }
  // As in `git switch`, a name that only one remote has continues that remote's branch.
  const remote = refs.filter((each) => /^refs\/remotes\/[^/]+\/(.*)/.exec(each)?.[1] === name);
  const from = refs.includes(ref) ? ref : (startPoint ?? (remote.length === 1 ? (remote[0] as string) : "HEAD"));
  const start = await commitOf(source, from);
  if (start) return start;
  throw new PawlError("BRANCH_INVALID", `A run on a branch needs a commit to start from, and ${from} is not a commit`, {
    hint: from === "HEAD" ? "Make a first commit." : "Give a branch, a tag or a commit that this repository has.",
  });
}
