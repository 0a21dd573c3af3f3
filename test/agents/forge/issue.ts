import { expect } from "vitest";
import { blocksOf } from "../../docs/manual.ts";
import { FIXED, type Project } from "./project.ts";
import { REPOSITORY } from "./server.ts";

export const FIX = ["run", "workflows/fix-issue", "--issue", "7"];
export const BRANCH = "pawl/issue-7";
export const PULL = `${REPOSITORY}/pull/100`;
export const sample = (first: string) =>
  blocksOf("docs/github.md").find(({ text }) => text.startsWith(first))?.text as string;

export function expectOnePullRequest({ forge }: Project) {
  expect(forge.pulls).toMatchObject([
    { headRefName: BRANCH, baseRefName: "main", isDraft: true, title: "Make sum add" },
  ]);
  expect(forge.git(["for-each-ref", "--format=%(refname:short)"])).toBe(`main\n${BRANCH}`);
  expect(forge.git(["log", "--format=%B", `main..${BRANCH}`])).toBe("Make sum add\n\nFixes #7");
  expect(forge.git(["diff", "--name-only", `main...${BRANCH}`])).toBe("sum.js\ntest/adds.js");
  expect(forge.git(["show", `${BRANCH}:sum.js`])).toBe(FIXED.trim());
}
