// The workflows in code that the benchmark's workers serve.
import { setTimeout as sleep } from "node:timers/promises";
import { defineWorkflow } from "../../dist/lib/index.js";

export const double = defineWorkflow({ name: "double" }, ({ step, input }) =>
  step.run({ name: "double" }, () => input * 2),
);

export const parked = defineWorkflow({ name: "parked" }, async ({ step, input }) => {
  const { data } = await step.waitForSignal({ signal: "go", timeout: "1 day" });
  return step.run({ name: "add" }, () => input + data);
});

/** Three steps, each of which waits as a call to a service would. */
export const calls = defineWorkflow({ name: "calls" }, async ({ step, input }) => {
  let count = input;
  for (const name of ["first", "second", "third"]) count = await step.run({ name }, () => sleep(20, count + 1));
  return count;
});

export const large = defineWorkflow({ name: "large" }, async ({ step, input: { count, bytes } }) => {
  let total = 0;
  for (let index = 0; index < count; index++)
    total += (await step.run({ name: "text" }, () => String(index).padEnd(bytes, "x"))).length;
  return total;
});

/** Awaits every hundredth chunk, as a step would that passes on what arrives from a service. */
export const counting = defineWorkflow({ name: "counting" }, ({ step, input }) =>
  step.run({ name: "count" }, async ({ write }) => {
    for (let index = 0; index < input; index++) {
      const written = write(index);
      if (index % 100 === 0) await written;
    }
  }),
);
