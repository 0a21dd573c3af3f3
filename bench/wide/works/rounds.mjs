import assert from "node:assert/strict";

export const noun = "rounds of a loop with a gate";
export const sizes = { SQLite: 500 };

export default async function* rounds(project, size) {
  const repeat = { until: `test "$(wc -l < 0.txt)" -gt ${size}`, max: size };
  const steps = [{ id: "work", repeat, run: "echo edited >> 0.txt", gate: { run: ["true"] } }];
  const didAll = (stdout) => assert.equal(JSON.parse(stdout).length, size);
  yield ["`run`", await project.cli(["run", project.workflow("loop.md", { steps })], didAll), size];
  yield ["`status`", await project.look(["status"], (stdout) => assert.match(stdout, /^completed/m)), size];
  const live = { runs: [{ run: project.latestRun().id }] };
  const isComplete = ({ head }) => assert.equal(head.status, "completed");
  yield ["Dashboard: open it", await project.dashboard("live", live, isComplete), size];
  yield ["`rerun`", await project.cli(["rerun"], didAll), size];
}
