import assert from "node:assert/strict";
import { range } from "../../checks.mjs";
import { medianOf, timed } from "../project.mjs";
import { double } from "../workflows.mjs";

export const noun = "runs in the database";
export const sizes = { SQLite: 100_000, PostgreSQL: 100_000 };

const BATCH = 500;

export default async function* runs(project, size) {
  // The runs that are looked for are the oldest.
  await project.cli(["run", project.workflow("fails.md", { steps: [{ id: "no", run: "false" }] })], undefined, 1);
  const file = project.workflow("hello.md", { steps: [{ id: "say", run: "echo hello" }] });
  await project.cli(["run", file], (stdout) => assert.equal(stdout, "hello\n"));
  const { id } = project.latestRun();

  const pawl = await project.api();
  const add = async (input) =>
    input % 10 === 0 ? assert.equal(await pawl.run(double, input), input * 2) : pawl.start(double, input);
  const fill = async () => {
    for (let first = 0; first < size; first += BATCH) {
      const inputs = range(Math.min(BATCH, size - first)).map((offset) => first + offset);
      await Promise.all(inputs.map(add));
    }
  };
  yield ["API: start them, and run one in ten", await timed([], fill), size];

  assert.equal((await pawl.list({ status: "completed", limit: size })).length, size / 10 + 1);

  const lists = (count) => (stdout) => assert.equal(JSON.parse(stdout).length, count);
  yield ["`status`", await project.look(["status"], (stdout) => assert.ok(stdout.includes(id)))];
  yield ["`logs`", await project.look(["logs", id], (stdout) => assert.match(stdout, /^hello$/m))];
  yield ["`list --all`", await project.look(["list", "--all", "--json"], lists(20))];
  yield ["`list --all --status failed`", await project.look(["list", "--all", "--status=failed", "--json"], lists(1))];
  const none = async () => assert.deepEqual(await pawl.list({ workflow: "other" }), []);
  yield ["API: `list` of a rare workflow", await medianOf(9, () => timed([], none))];
  yield ["Dashboard: the list", await project.dashboard("runs", {}, (page) => assert.equal(page.runs.length, 50))];
  const namesAll = ({ workflows }) => assert.deepEqual(workflows, ["double", "fails", "hello"]);
  yield ["Dashboard: its filters", await project.dashboard("facets", {}, namesAll)];
  yield ["MCP `status`", await project.mcpStatus(id, ({ output }) => assert.equal(output, "hello"))];
  // The runs that never ran stay.
  const ended = size / 10 + 2;
  const removedAll = (stdout) => assert.equal(JSON.parse(stdout).removedRuns.length, ended);
  const gc = ["gc", "--all", "--older-than=0", "--yes", "--json"];
  yield ["`gc` the one in ten that have ended", await project.cli(gc, removedAll), ended];
}
