import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { range } from "../../checks.mjs";

export const noun = "worktrees";
export const sizes = { SQLite: 50 };

export default async function* worktrees(project, size) {
  const run = 'echo edited > "$PAWL_ITEM.txt"';
  const steps = [{ id: "edit", map: { over: range(size), concurrency: 8 }, isolation: "worktree", run }];
  yield ["`run`", await project.cli(["run", project.workflow("edit.md", { steps })]), size];
  const { id } = project.latestRun();
  yield ["`status`", await project.look(["status"], (stdout) => assert.match(stdout, RegExp(`of ${size} unit`))), size];
  yield [
    "`diff`",
    await project.cli(["diff", id], (out) => assert.equal(out.match(/^\+edited$/gm).length, size)),
    size,
  ];
  yield ["`land`", await project.cli(["land", id]), size];
  for (const index of range(size)) assert.equal(readFileSync(join(project.cwd, `${index}.txt`), "utf8"), "edited\n");
  assert.equal(project.git("worktree", "list").trim().split("\n").length, 1);
}
