// Usage: node long-run.mjs <database> <steps> [run]
//
// Runs that many steps, 100 at a time, and then blocks. Given the run, it resumes it to its end.
import { BlockedError, defineWorkflow, open } from "../../dist/lib/index.js";

const WIDTH = 100;
const [database, steps, id] = process.argv.slice(2);
const tenths = [];
let executed = 0;

const long = defineWorkflow({ name: "long" }, async ({ step, input }) => {
  const one = (index) =>
    step.run({ name: `step-${index}` }, () => {
      executed++;
      return { index };
    });
  let sum = 0;
  for (let first = 0; first <= input; first += WIDTH) {
    if (first % (input / 10) === 0) tenths.push(performance.now());
    if (first === input) break;
    const results = await Promise.all(Array.from({ length: WIDTH }, (_, offset) => one(first + offset)));
    for (const { index } of results) sum += index;
  }
  await step.run({ name: "last" }, () => {
    if (id === undefined) throw new BlockedError("It waits to be resumed");
  });
  return sum;
});

const pawl = await open({ database, workflows: [long] });
const handle = id === undefined ? await pawl.start(long, Number(steps)) : pawl.get(id);
if (id !== undefined) await handle.resume();
pawl.worker();
const result = await handle.result().catch(({ status }) => status);
const [first, last] = [tenths[1] - tenths[0], tenths[10] - tenths[9]];
console.log(JSON.stringify({ id: handle.id, result, executed, first, last }));
await pawl.close();
