import assert from "node:assert/strict";
import { completed, range } from "../checks.mjs";

const STEPS = 200;
const ITEMS = 1000;

const SPAWN_LOOP = `(async () => {
  let passed = 0;
  for (let step = 0; step < ${STEPS}; step++) {
    const [code] = await events.once(child_process.spawn("true"), "close");
    if (code === 0) passed++;
  }
  console.log(passed);
})()`;

export default function* commands(scratch) {
  const map = scratch.workflow("map.md", {
    steps: [{ id: "each", map: { over: range(ITEMS), concurrency: 8 }, run: ["true"] }],
  });
  yield {
    work: "Map of 1,000 `true`, 8 wide",
    rounds: 7,
    pawl: scratch.pawl(["run", map], completed(scratch, ITEMS, Array(ITEMS).fill(null))),
    baseline: scratch.program("`xargs -P8`", ["sh", "-c", `seq ${ITEMS} | xargs -P8 -n1 true`]),
    target: { ratio: 2 },
  };

  scratch.leaveGit();
  const chain = scratch.workflow("chain.md", {
    steps: range(STEPS).map((step) => ({ id: `s${step}`, run: ["true"] })),
  });
  yield {
    work: "200 `true` in a row, outside git",
    rounds: 11,
    pawl: scratch.pawl(["run", chain], completed(scratch, STEPS, null)),
    baseline: scratch.node("A Node loop", SPAWN_LOOP, (stdout) => assert.equal(Number(stdout), STEPS)),
    target: { ratio: 1.6 },
  };
}
