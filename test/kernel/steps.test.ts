import * as v from "valibot";
import { expect, test } from "vitest";
import { defineWorkflow } from "../../src/sdk/index.ts";
import { until } from "../support/pawl.ts";
import { alone, fail, feed, Latch, namesOf, ONCE, range, reaches, refusal, served } from "./support.ts";

test("a replay answers finished steps from the feed", async () => {
  const counts = { body: 0, step: 0 };
  const flow = defineWorkflow({ name: "flow" }, async ({ step }) => {
    counts.body++;
    const first = await step.run({ name: "count" }, () => ++counts.step);
    const nothing = await step.run({ name: "nothing" }, () => {});
    await step.waitForSignal({ signal: "go" });
    return [first, nothing, await step.run({ name: "count" }, () => ++counts.step)];
  });
  const run = await (await served(flow)).start(flow);
  await reaches(run, "waiting");
  await run.signal("go");
  expect(await run.result()).toEqual([1, null, 2]);
  expect(counts).toEqual({ body: 2, step: 2 });
  expect(await namesOf(run, "step.completed")).toEqual(["count", "nothing", "go", "count:1"]);
});

test("names made from data stay apart, however long or odd", async () => {
  const long = "x".repeat(5000);
  const names = [
    "a",
    "a:1",
    "a",
    `${long}1`,
    `${long}2`,
    "nul\0one",
    "nul\0two",
    "\ud800",
    "\ud801",
    "'; --",
    "pawl_x",
  ];
  let calls = 0;
  const flow = defineWorkflow({ name: "flow" }, async ({ step }) => {
    const results = await Promise.all(names.map((name) => step.run({ name }, () => calls++)));
    await step.waitForSignal({ signal: `${long}\0` });
    return results;
  });
  const run = await (await served(flow)).start(flow);
  await reaches(run, "waiting");
  await run.signal(`${long}\0`);
  expect(await run.result()).toEqual(range(names.length));
  expect(calls).toBe(names.length);
});

test("another key for a recorded step fails the run, and the workflow cannot catch that", async () => {
  let [key, calls]: [object, number] = [{ a: 1, b: 2 }, 0];
  const flow = defineWorkflow({ name: "flow" }, async ({ step }) => {
    await step.run({ name: "pay", key }, () => calls++).catch(() => {});
    await step.waitForSignal({ signal: "go" });
    return "done";
  });
  const run = await (await served(flow)).start(flow);
  await reaches(run, "waiting");
  key = { a: 1, b: 3 };
  await run.signal("go");
  await expect(run.result()).rejects.toMatchObject({ code: "REPLAY_DIVERGED", status: "failed" });
  key = { b: 2, a: 1 };
  await run.resume();
  expect([await run.result(), calls]).toEqual(["done", 1]);
});

test("input is checked before anything is stored, and the body gets what the schema made", async () => {
  const schema = v.object({ counts: v.array(v.pipe(v.string(), v.transform(Number))) });
  const flow = defineWorkflow({ name: "flow", schema }, ({ input }) => input.counts);
  const pawl = await alone();
  expect(await refusal(pawl.run(flow, { counts: ["1", 2] }))).toMatchObject({
    code: "INPUT_INVALID",
    message: expect.stringContaining("counts.1: "),
  });
  expect((await refusal(pawl.start(flow, null))).message).toMatch(/its schema: Invalid type/);
  expect(await pawl.list()).toEqual([]);
  expect(await pawl.run(flow, { counts: ["1"] })).toEqual([1]);
});

test("a schema may be asynchronous, and may give a path as plain keys", async () => {
  const validate = async () => ({ issues: [{ message: "too few", path: ["rows", 0] }] });
  const schema = { "~standard": { version: 1, vendor: "test", validate } } as const;
  await expect((await alone()).start({ name: "flow", schema }, {})).rejects.toThrow("rows.0: too few");
});

test("a run with more steps than a page of the feed replays them all", async () => {
  let calls = 0;
  const flow = defineWorkflow({ name: "flow" }, async ({ step, run }) => {
    const results = await step.map({ name: "item", concurrency: 500 }, range(4500), () => ++calls);
    return run.stops === 0 ? fail() : new Set(results).size;
  });
  const run = await (await served(flow)).start(flow);
  await refusal(run.result());
  await run.resume();
  expect([await run.result(), calls]).toEqual([4500, 4500]);
  expect(await feed(run, "step.completed")).toHaveLength(4500);
});

test("a map keeps its window full and its results in order", async () => {
  const [slow, rest] = [new Latch(), new Latch()];
  const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
    step.map({ name: "item", concurrency: 3 }, new Set("abcdefg"), async (item, attempt) => {
      await (item === "a" ? slow : rest).hold(attempt);
      return `${attempt.index}${item}`;
    }),
  );
  const run = await (await served(flow)).start(flow);
  await rest.reached(2);
  await until(async () => (await feed(run, "step.started")).length >= 3);
  expect(rest.arrivals).toBe(2);
  rest.open();
  await rest.reached(6);
  slow.open();
  expect(await run.result()).toEqual(["0a", "1b", "2c", "3d", "4e", "5f", "6g"]);
});

test("after a map's failure no item starts, and a resume runs only the failed and the rest", async () => {
  const calls: number[] = [];
  const latch = new Latch();
  const flow = defineWorkflow({ name: "flow" }, ({ step, run }) =>
    step.map({ name: "item", concurrency: 3, retryPolicy: ONCE }, range(6), async (item, attempt) => {
      calls.push(item);
      if (item === 0) await latch.hold(attempt);
      return item > 0 && run.stops === 0 ? fail() : item;
    }),
  );
  const run = await (await served(flow)).start(flow);
  await until(async () => (await feed(run, "step.failed")).length === 2);
  latch.open();
  await refusal(run.result());
  expect(calls.splice(0)).toEqual([0, 1, 2]);
  await run.resume();
  expect(await run.result()).toEqual(range(6));
  expect(calls.sort()).toEqual([1, 2, 3, 4, 5]);
});

test.for([[["a", "b"]], [[{ id: 1 }, { id: 2 }]]])(
  "a map over %j in another order does not take its results",
  async ([items]) => {
    const flow = defineWorkflow({ name: "flow" }, async ({ step, run }) => {
      await step.map({ name: "item" }, run.stops === 0 ? items : items.toReversed(), (item) => item);
      fail();
    });
    const run = await (await served(flow)).start(flow);
    await refusal(run.result());
    await run.resume();
    await expect(run.result()).rejects.toMatchObject({ code: "REPLAY_DIVERGED" });
  },
);

test("a run that completes aborts the step that lost its race", async () => {
  const latch = new Latch();
  const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
    Promise.race([step.run({ name: "slow" }, latch.hold), step.run({ name: "quick" }, () => "quick")]),
  );
  expect(await (await alone()).run(flow)).toBe("quick");
  expect(latch.aborts).toMatchObject([{ code: "RUN_ENDED" }]);
});

test("a run that fails keeps the result of a step that was still going", async () => {
  const latch = new Latch();
  const flow = defineWorkflow({ name: "flow" }, ({ step, run }) =>
    Promise.all([
      step.run({ name: "slow" }, latch.hold),
      step.run({ name: "bad", retryPolicy: ONCE }, () => (run.stops === 0 ? fail() : "mended")),
    ]),
  );
  const run = await (await served(flow)).start(flow);
  await until(async () => (await feed(run, "step.failed")).length);
  latch.open();
  await refusal(run.result());
  await run.resume();
  expect([await run.result(), latch.arrivals]).toEqual([[null, "mended"], 1]);
});

test("notes, kept texts and usage are there on replay", async () => {
  const flow = defineWorkflow({ name: "flow" }, async ({ step, run }) => {
    if (!run.hasNote("seen")) run.note("seen", { usage: { tokens: 100 } }, [1]);
    const hash = await step.run({ name: "keep" }, ({ addUsage }) => {
      addUsage({ tokens: 2 });
      addUsage({ tokens: 3, calls: 1 });
      return run.keep("a text");
    });
    await step.waitForSignal({ signal: "go" });
    return [await run.blob(hash), (await run.blob("unknown")) ?? null, await run.usage()];
  });
  const run = await (await served(flow)).start(flow);
  await reaches(run, "waiting");
  await run.signal("go");
  expect(await run.result()).toEqual(["a text", null, { tokens: 5, calls: 1 }]);
  expect(await feed(run, "note")).toMatchObject([{ name: "seen", value: [1] }]);
});

test.each<[string, (step: any) => unknown, string]>([
  ["no name", (step) => step.run({}, fail), "OPTION_INVALID"],
  ["a bad timeout", (step) => step.run({ name: "a", timeout: "soon" }, fail), "DURATION_INVALID"],
  [
    "a bad interval",
    (step) => step.run({ name: "a", retryPolicy: { initialInterval: "?" } }, fail),
    "DURATION_INVALID",
  ],
  [
    "fewer than no attempts",
    (step) => step.run({ name: "a", retryPolicy: { maximumAttempts: -1 } }, fail),
    "OPTION_INVALID",
  ],
  ["a slot for none", (step) => step.run({ name: "a", slot: { name: "s", limit: 0 } }, fail), "OPTION_INVALID"],
  ["a map of no width", (step) => step.map({ name: "a", concurrency: 0 }, [1], fail), "OPTION_INVALID"],
  ["a date that is none", (step) => step.sleep("a", new Date("never")), "DURATION_INVALID"],
])("a step with %s is refused before its work", async (_what, use, code) => {
  const flow = defineWorkflow({ name: "flow" }, ({ step }) => use(step));
  await expect((await alone()).run(flow)).rejects.toMatchObject({ code });
});
