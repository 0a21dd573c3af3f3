import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { range } from "../../checks.mjs";

export const noun = "steps that each edit a file";
export const sizes = { SQLite: 250 };

export default async function* edits(project, size) {
  const steps = range(size).map((index) => ({ id: `s${index}`, run: "echo edited >> 0.txt" }));
  const file = project.workflow("edits.md", { steps });
  const count = (text) => text.match(/edited/g)?.length ?? 0;
  const shows = (expected) => (stdout) => assert.equal(count(stdout), expected);
  const holds = (expected) => () => shows(expected)(readFileSync(join(project.cwd, "0.txt"), "utf8"));
  const addsOne = (text) => assert.equal(text.match(/\+edited/g).length, 1);
  yield ["`run`", await project.cli(["run", file], holds(size)), size];
  const { id } = project.latestRun();
  yield ["`diff`", await project.look(["diff", id], shows(size))];
  yield ["`diff` of one step", await project.look(["diff", id, "s9"], addsOne)];
  const ofUnit = { run: id, unit: "s9" };
  yield [
    "Dashboard: that diff",
    await project.dashboard("diff", ofUnit, (diff) => assert.ok(count(JSON.stringify(diff)))),
  ];
  const isComplete = ({ status }) => assert.equal(status, "completed");
  yield ["MCP `status`", await project.mcpStatus(id, isComplete), size];
  yield ["`rewind`", await project.cli(["rewind", id], holds(0))];
  yield ["`rerun`, which puts the edits back", await project.cli(["rerun", id], holds(size)), size];
  await project.cli(["rewind"], holds(0));
  const isOnBranch = () => shows(size)(project.git("show", "edits:0.txt"));
  yield ["`run --on-branch`", await project.cli(["run", file, "--on-branch", "edits"], isOnBranch), size];
}
