// Uses each entry point, under Node or Bun, and closes nothing that a one-shot script would not.
import { defineWorkflow, open } from "pawl";
import { command, markdown } from "pawl/agents";
import { openTest } from "pawl/testing";

const main = defineWorkflow({ name: "main" }, async ({ input, step }) => [
  await step.map({ name: "square" }, input, (number) => number ** 2),
  await command(step, { name: "say", run: "echo piped > /dev/stdout" }),
  await step.runWorkflow(markdown("hello.md")),
]);
const pawl = await open({ database: process.argv[2] });

const nap = defineWorkflow({ name: "nap" }, ({ step }) => step.sleep("long", "1 year").then(() => "woke"));
const test = await openTest({ workflows: [nap] });
const napping = await test.pawl.start(nap);
await test.clock.advance("1 year");

console.log(JSON.stringify([...(await pawl.run(main, [2, 3])), await napping.result()]));
await test.close();
