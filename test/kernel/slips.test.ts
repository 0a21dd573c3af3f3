// Calls that the types would refuse, as plain JavaScript makes them. None may hang, pass in silence or reach the database.
import { expect, test } from "vitest";
import { defineWorkflow } from "../../src/sdk/index.ts";
import { alone, feed, Place, refusal } from "./support.ts";

const echo = defineWorkflow({ name: "echo" }, ({ input }) => input);

test.for<[string, (pawl: any) => Promise<unknown>]>([
  ["a key of null", (pawl) => pawl.run(echo, 1, { idempotencyKey: null })],
  ["an empty key", (pawl) => pawl.start(echo, 1, { idempotencyKey: "" })],
  ["a limit with a fraction", (pawl) => pawl.list({ limit: 1.5 })],
  ["a misspelt status", (pawl) => pawl.list({ status: "complete" })],
  ["a workflow in place of its name", (pawl) => pawl.list({ workflow: echo })],
  ["a workflow in place of a schedule's name", (pawl) => pawl.unschedule(echo)],
  ["another engine's timeout", async (pawl) => (await pawl.start(echo)).result({ timeoutMs: 1 })],
  ["events after no event", async (pawl) => (await pawl.start(echo)).events({ after: -1 }).next()],
])("%s is refused", async ([_name, call]) => {
  expect(await refusal(call(await alone()))).toMatchObject({ code: "OPTION_INVALID" });
});

test.for<[string, string, (context: any) => Promise<unknown>]>([
  ["an option of the interpreter", "OPTION_INVALID", ({ step }) => step.run({ name: "a", stopsRun() {} }, () => 1)],
  ["a sleep with no name", "DURATION_INVALID", ({ step }) => step.sleep("1s")],
  ["a map over a promise", "OPTION_INVALID", ({ step }) => step.map({ name: "map" }, Promise.resolve([1]), () => 1)],
  ["a misspelt option", "OPTION_INVALID", ({ step }) => step.run({ name: "one", timeoutMs: 5 }, () => 1)],
  ["usage as text", "OPTION_INVALID", ({ step }) => step.run({ name: "one" }, (at) => at.addUsage({ tokens: "5" }))],
  ["keeping a NUL", "VALUE_INVALID", ({ run }) => run.keep("a\0b")],
])("%s fails the run", async ([_name, code, body]) => {
  expect(await refusal((await alone()).run(defineWorkflow({ name: "flow" }, body)))).toMatchObject({ code });
});

test("a list may have no limit", async () => {
  const pawl = await alone();
  await pawl.run(echo);
  expect(await pawl.list({ limit: Number.POSITIVE_INFINITY })).toHaveLength(1);
});

test("resuming a run that is not yet available does not start it early", async () => {
  const place = new Place();
  const later = await (await place.open()).start(echo, 1, { availableAt: "1h" });
  const { dueAt } = await place.kernel().get(later.id);
  await later.resume();
  expect(await feed(later, "run.resumed")).toHaveLength(1);
  expect(await place.kernel().get(later.id)).toMatchObject({ status: "pending", dueAt });
});

test.for([{}, { deadlineAt: "30m" }] as const)("a cancel and a resume keep a run's time: %j", async (options) => {
  const place = new Place();
  const later = await (await place.open()).start(echo, 1, { availableAt: "1h", ...options });
  const { dueAt } = await place.kernel().get(later.id);
  await later.cancel();
  await later.resume();
  expect(await place.kernel().get(later.id)).toMatchObject({ status: "pending", dueAt });
});

test("a worker cannot be started after close", async () => {
  const pawl = await alone();
  await pawl.close();
  expect(() => pawl.worker()).toThrow("closed");
});

test("an amount that is left out of a step's usage leaves the total as it is", async () => {
  const flow = defineWorkflow({ name: "flow" }, async ({ step, run }) => {
    for (const costUsd of [2, undefined]) await step.run({ name: "ask" }, (at) => at.addUsage({ costUsd } as never));
    return run.usage();
  });
  expect(await (await alone()).run(flow)).toEqual({ costUsd: 2 });
});
