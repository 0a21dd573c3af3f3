import assert from "node:assert/strict";
import { range } from "../../checks.mjs";
import { timed } from "../project.mjs";
import { calls } from "../workflows.mjs";

export const noun = "runs of three 20 ms steps";
export const sizes = { SQLite: 1000, PostgreSQL: 1000 };

const SLOTS = 20;

export default async function* workers(project, size) {
  const started = [await project.worker(SLOTS)];
  const pawl = await project.api();
  const run = async (input) => assert.equal(await (await pawl.start(calls, input)).result(), input + 3);
  for (const count of [1, 2, 4]) {
    while (started.length < count) started.push(await project.worker(SLOTS));
    const title = `API: ${count} ${count === 1 ? "worker" : "workers"} of ${SLOTS} slots`;
    yield [title, await timed(started, () => Promise.all(range(size).map(run))), size];
  }
}
