import assert from "node:assert/strict";
import { join } from "node:path";

export const noun = "steps in code";
export const sizes = { SQLite: 1_000_000, PostgreSQL: 100_000 };

export default async function* steps(project, size) {
  let facts;
  const run = (...id) => {
    const command = [process.execPath, join(import.meta.dirname, "../long-run.mjs"), project.database, size, ...id];
    return project.once(project.program("The long run", command, (stdout) => (facts = JSON.parse(stdout))));
  };
  await project.cli(["list"]);
  const sample = await run();
  assert.deepEqual([facts.result, facts.executed], ["blocked", size]);
  yield ["API: run, 100 at a time", sample, size];
  yield ["Its first tenth", { ms: facts.first }, size / 10];
  yield ["Its last tenth", { ms: facts.last }, size / 10];
  const resumed = await run(facts.id);
  assert.deepEqual([facts.result, facts.executed], [(size * (size - 1)) / 2, 0]);
  yield ["API: resume, for the last step", resumed, size];
  yield ["`status`", await project.cli(["status", facts.id], (stdout) => assert.match(stdout, /^completed/m)), size];
}
