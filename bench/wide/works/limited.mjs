import assert from "node:assert/strict";
import { range } from "../../checks.mjs";
import { timed } from "../project.mjs";
import { double } from "../workflows.mjs";

export const noun = "runs in line for one key";
export const sizes = { SQLite: 5000, PostgreSQL: 5000 };

export default async function* limited(project, size) {
  const [worker, pawl] = [await project.worker(100), await project.api()];
  const concurrency = { key: "customer", limit: 10 };
  const run = async (index) =>
    assert.equal(await (await pawl.start(double, index, { concurrency })).result(), 2 * index);
  yield ["API: run them, 10 at a time", await timed([worker], () => Promise.all(range(size).map(run))), size];
}
