import { expect, onTestFinished, test } from "vitest";
import { defineWorkflow, PauseError } from "../../src/sdk/index.ts";
import { openTest, type TestOptions } from "../../src/sdk/testing.ts";
import { fail, Latch } from "./support.ts";

async function engine(options: TestOptions) {
  const opened = await openTest({ now: new Date(0), ...options });
  onTestFinished(opened.close);
  return opened;
}

test("a sleep ends when the test has moved the clock that far, and not before", async () => {
  const flow = defineWorkflow({ name: "flow" }, async ({ step }) => {
    await step.sleep("trial", "30d");
    return step.waitForSignal({ signal: "paid", timeout: "1d" });
  });
  const { pawl, clock, settle } = await engine({ workflows: [flow] });
  const [paid, unpaid] = [await pawl.start(flow), await pawl.start(flow)];
  await clock.advance(31 * 86_400_000 - 1);
  await paid.signal("paid", true);
  await settle();
  expect([await paid.status(), await unpaid.status()]).toEqual(["completed", "waiting"]);
  await clock.advance(1);
  expect(await unpaid.status()).toBe("completed");
  expect([await paid.result(), await unpaid.result()]).toEqual([{ data: true }, null]);
});

test.each([
  ["by default", {}, [0, 1000, 3000]],
  [
    "up to a ceiling",
    { maximumAttempts: 5, backoffCoefficient: 10, maximumInterval: "1m" },
    [0, 1000, 11_000, 71_000, 131_000],
  ],
  ["for at least as long as retryOn says", { retryOn: () => 1500 }, [0, 1500, 3500]],
])("retries back off %s", async (_how, retryPolicy, expected) => {
  const times: number[] = [];
  const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
    step.run({ name: "bad", retryPolicy }, () => times.push(+clock.now()) && fail()),
  );
  const { pawl, clock } = await engine({ workflows: [flow] });
  const run = await pawl.start(flow);
  await clock.advance("1h");
  expect([times, await run.status()]).toEqual([expected, "failed"]);
});

test("a shorter pause does not cut a longer one short", async () => {
  const times: number[] = [];
  const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
    step.map({ name: "call", slot: { name: "api" } }, [5000, 1000], async (duration, { pauses }) => {
      await new Promise(setImmediate);
      return pauses === 0 ? fail(new PauseError("quota", { duration })) : times.push(+clock.now());
    }),
  );
  const { pawl, clock } = await engine({ workflows: [flow] });
  await pawl.start(flow);
  await clock.advance("1m");
  expect(times).toEqual([5000, 5000]);
});

test("the clock moves past a step that hangs, so its timeout can be tested", async () => {
  const latch = new Latch();
  const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
    step.run({ name: "slow", timeout: "1h", retryPolicy: { maximumAttempts: 1 } }, latch.hold),
  );
  const { pawl, clock } = await engine({ workflows: [flow], patience: 50 });
  const run = await pawl.start(flow);
  await latch.reached();
  await clock.advance("2h");
  await expect(run.result()).rejects.toMatchObject({ code: "TIMEOUT" });
});

test("`run` follows the test's clock too", async () => {
  const flow = defineWorkflow({ name: "flow" }, ({ step }) => step.sleep("nap", "1d").then(() => +clock.now()));
  const { pawl, clock } = await engine({});
  const result = pawl.run(flow, null, { availableAt: "1d" });
  await clock.advance("3d");
  expect(await result).toBe(2 * 86_400_000);
});

test.each([
  ["keeps its local hour", "0 9 * * *", "2027-03-27", ["27T08:00", "28T07:00", "29T07:00"]],
  ["fires for an hour that is skipped", "30 2 * * *", "2027-03-27", ["27T01:30", "28T01:00", "29T00:30"]],
  ["fires once in an hour that is repeated", "30 2 * * *", "2027-10-30", ["30T00:30", "31T00:30", "01T01:30"]],
])("as the clocks change, a schedule %s", async (_what, cron, from, expected) => {
  const times: string[] = [];
  const flow = defineWorkflow({ name: "flow" }, ({ run }) => times.push(run.createdAt.toISOString().slice(8, 16)));
  const { pawl, clock } = await engine({ workflows: [flow], now: new Date(from) });
  await pawl.schedule(flow, null, { cron, timezone: "Europe/Paris" });
  await clock.advance("3d");
  expect(times).toEqual(expected);
});
