import assert from "node:assert/strict";
import { range } from "../../checks.mjs";

export const noun = "items of a map";
export const sizes = { SQLite: 100_000 };

export default async function* map(project, size) {
  const items = range(size).map((index) => `item-${index}`);
  const printedAll = (stdout) => assert.deepEqual(JSON.parse(stdout), items);
  project.write("pawl.yaml", { limits: { mapItems: size } });
  const write = (maxUnits) =>
    project.workflow("large.md", {
      params: { items: { type: "array" } },
      budget: { max_units: maxUnits },
      steps: [{ id: "each", map: { over: "params.items", concurrency: 8 }, run: ["printenv", "PAWL_ITEM"] }],
    });
  // The budget stops it one item short.
  await project.cli(["run", write(size - 1), "--params", project.write("items.json", { items })], undefined, 1);

  yield ["`resume`, for the last item", await project.cli(["resume", "--max-units", String(size)], printedAll), size];
  const { id, usage } = project.latestRun();
  assert.equal(usage.units, size);
  yield ["`status`", await project.cli(["status"], (stdout) => assert.ok(stdout.includes(`${size}/${size}`))), size];
  const isWhole = ({ steps }) => assert.deepEqual([steps[0].items.total, steps[0].items.done], [size, size]);
  yield ["MCP `status`", await project.mcpStatus(undefined, isWhole), size];
  yield ["Dashboard: open it", await project.dashboard("live", { runs: [{ run: id }] }, isWhole), size];
  yield ["`output` of the step", await project.cli(["output", "each"], printedAll), size];
  const loggedAll = (stdout) => assert.deepEqual(stdout.match(/^item-\d+$/gm).sort(), items.toSorted());
  yield ["`logs`", await project.cli(["logs"], loggedAll), size];
  yield ["`rerun`", await project.cli(["rerun"], printedAll), size];
  assert.equal(project.latestRun().usage.units, 0);
}
