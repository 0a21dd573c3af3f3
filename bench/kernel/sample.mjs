// Usage: node sample.mjs <engine> <database> <work> [victim]
//
// Does one work on one engine, prints what it measured as a line of JSON, and exits. The works `die` and `recover`
// are the two halves of a crash.
import assert from "node:assert/strict";
import { gauge } from "./gauge.mjs";
import { workflows } from "./workflows.mjs";
import { works } from "./works.mjs";

const [name, database, work, victim] = process.argv.slice(2);
const on = {};
// Set before connecting, because an engine may recover its runs as it does so.
const reached = new Promise((resolve) => {
  on.second = () => {
    resolve(Date.now());
    return work === "die" ? new Promise(() => setInterval(() => {}, 1000)) : process.pid;
  };
});
const { connect } = await import(`./engines/${name}.mjs`);
const engine = await connect(database, workflows(on), on);
const report = (facts) => process.stdout.write(`${JSON.stringify(facts)}\n`, () => work === "die" || process.exit());

if (work === "die") {
  const id = await engine.start("survive", null);
  await engine.serve(1);
  await reached;
  report({ id, pid: process.pid });
} else if (work === "recover") {
  const { id, pid } = JSON.parse(victim);
  await engine.serve(1);
  const at = await reached;
  await engine.finish([id]);
  assert.deepEqual(await engine.output(id), [pid, process.pid]);
  report({ at });
} else {
  const before = await gauge(database);
  const time = await works[work](engine, on);
  const after = await gauge(database);
  const peakMb = (process.resourceUsage().maxRSS * 1024) / 1e6;
  const growth = after && { peakMb, bytes: after.bytes - before.bytes, commits: after.commits - before.commits };
  report({ ...time, ...growth });
}
