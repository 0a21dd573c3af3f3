import { join } from "node:path";
import { expect, test } from "vitest";
import { defineWorkflow, open } from "../../src/sdk/index.ts";
import { sandbox } from "../support/pawl.ts";

test("a long run in code shows its recent steps and those that matter, and every step can still be asked for", async () => {
  const box = sandbox();
  await box.run("list");
  const child = defineWorkflow({ name: "child" }, ({ step }) => step.run({ name: "inner" }, () => "deep"));
  const long = defineWorkflow({ name: "long" }, async ({ step }) => {
    await step.runWorkflow(child, null);
    const retryPolicy = { maximumAttempts: 1 };
    await step.run({ name: "caught", retryPolicy }, () => Promise.reject(new Error("No"))).catch(() => {});
    await step.map({ name: "a/b", concurrency: 50 }, [...Array(300).keys()], (item) => item * 2);
  });
  const pawl = await open({ database: join(box.home, "pawl.db") });
  await pawl.run(long, null).finally(() => pawl.close());
  const [{ id }] = (await box.run("list", "--all", "--json")).json;

  const { stdout } = await box.run("status", id);
  expect(stdout).toMatch(/… 44 earlier steps completed\n.* child .*\n.*\n.* inner .*\n.* caught .*\n.* a\/b\[44\] /);
  const { steps, stepsLeftOut } = (await box.run("status", id, "--json")).json;
  expect([steps.length, stepsLeftOut, steps[0].output, steps[3].output]).toEqual([302, undefined, "deep", 2]);
  expect((await box.run("output", id, "a/b[1]")).json).toBe(2);
  expect((await box.run("output", id, "child/inner")).stdout).toBe("deep\n");
  expect((await box.run("output", id, "other")).stderr).toContain("a/b[299], and 44 earlier ones.");
});
