import assert from "node:assert/strict";
import { completed, range } from "../../checks.mjs";

export const noun = "child workflows of a map";
export const sizes = { SQLite: 1000, PostgreSQL: 1000 };

export default async function* children(project, size) {
  const items = range(size).map((index) => `item-${index}`);
  const params = ["--params", project.write("items.json", { items })];
  project.workflow("child.md", {
    params: { word: { type: "string" } },
    steps: [{ id: "say", run: ["printenv", "PAWL_PARAM_word"] }],
  });
  // With a budget, the parent must know what its descendants have used.
  const parent = (queue) =>
    project.workflow("parent.md", {
      params: { items: { type: "array" } },
      budget: { max_units: size + 8 },
      steps: [
        {
          id: "each",
          map: { over: "params.items", concurrency: 8, queue },
          uses: "./child.md",
          with: { word: { from: "item" } },
        },
      ],
    });
  const isWhole = (stdout) => assert.ok(stdout.includes(`${size}/${size}`));
  const usedAll = ({ usage }) => assert.equal(usage.units, size);
  const loggedAll = (stdout) => assert.deepEqual(stdout.match(/^item-\d+$/gm).sort(), items.toSorted());

  yield ["`run`", await project.cli(["run", parent(), ...params], completed(project, size, items)), size];
  yield ["`status`", await project.cli(["status"], isWhole), size];
  yield ["MCP `status`", await project.mcpStatus(undefined, usedAll), size];
  const live = { runs: [{ run: project.latestRun().id }] };
  yield ["Dashboard: open it", await project.dashboard("live", live, ({ head }) => usedAll(head)), size];
  yield ["`logs`", await project.cli(["logs"], loggedAll), size];
  yield ["`rerun`", await project.cli(["rerun"], completed(project, 0, items)), size];
  await project.worker(8);
  const queued = ["run", parent("default"), ...params];
  yield ["`run`, with `map.queue`", await project.cli(queued, completed(project, size, items)), size];
}
