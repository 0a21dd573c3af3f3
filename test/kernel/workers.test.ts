import { expect, onTestFinished, test, vi } from "vitest";
import { Store } from "../../src/kernel/store/store.ts";
import { defineWorkflow } from "../../src/sdk/index.ts";
import { until } from "../support/pawl.ts";
import { feed, internal, Latch, namesOf, ONCE, Place, range, reaches } from "./support.ts";

test("higher priorities go first, over all of a worker's queues, and the oldest among equals", async () => {
  const order: unknown[] = [];
  const flow = defineWorkflow({ name: "flow" }, ({ input }) => order.push(input));
  const pawl = await new Place().open([flow]);
  const runs = [
    await pawl.start(flow, "low", { priority: -1 }),
    await pawl.start(flow, "third", { availableAt: new Date(3) }),
    await pawl.start(flow, "second", { availableAt: new Date(2), queue: "other" }),
    await pawl.start(flow, "first", { availableAt: new Date(1) }),
    await pawl.start(flow, "high", { priority: 2 ** 40, queue: "other" }),
  ];
  await pawl.start(flow, "not due", { priority: 2 ** 41, availableAt: "1d" });
  pawl.worker({ concurrency: 1, queues: ["default", "other"] });
  await Promise.all(runs.map((run) => run.result()));
  expect(order).toEqual(["high", "first", "second", "third", "low"]);
});

test("a worker claims only the queues and versions that it knows", async () => {
  const place = new Place();
  const [one, two] = ["1", "2"].map((version) => defineWorkflow({ name: "flow", version }, (given) => given.version));
  const pawl = await place.serve([two], { concurrency: 1 });
  const old = await pawl.start(one, null, { priority: 1 });
  const others = [await pawl.start({ name: "flow" }), await pawl.start(two, null, { queue: "other" })];
  expect(await (await pawl.start(two)).result()).toBe("2");
  expect(await old.status()).toBe("pending");
  await place.serve([one]);
  expect(await old.result()).toBe("1");
  for (const run of others) expect(await run.status()).toBe("pending");
});

test("concurrency counts the runs that work, and not those that wait", async () => {
  const latch = new Latch();
  const flow = defineWorkflow({ name: "flow" }, async ({ step }) => {
    await step.waitForSignal({ signal: "go" });
    await step.run({ name: "work" }, latch.hold);
  });
  const pawl = await new Place().serve([flow], { concurrency: 2 });
  const runs = await Promise.all(range(6).map(() => pawl.start(flow)));
  for (const run of runs) await reaches(run, "waiting");
  await pawl.sendSignal({ signal: "go" });
  await until(async () => (await Promise.all(runs.map((run) => feed(run, "step.started")))).flat().length >= 2);
  expect(latch.arrivals).toBe(2);
  latch.open();
  await Promise.all(runs.map((run) => run.result()));
});

test("a run with a long feed lends its seat while it lingers, and waits to get one back", async () => {
  const latch = new Latch();
  const order: string[] = [];
  const long = defineWorkflow({ name: "long" }, async ({ step }) => {
    await step.map({ name: "item", concurrency: 3000 }, range(3000), () => {});
    await step.waitForSignal({ signal: "go" });
    await step.run({ name: "last" }, () => order.push("long"));
  });
  const short = defineWorkflow({ name: "short" }, ({ step }) =>
    step.run({ name: "work" }, (attempt) => latch.hold(attempt).then(() => order.push("short"))),
  );
  const pawl = await new Place().serve([long, short], { concurrency: 1 });
  const run = await pawl.start(long, null, { priority: 1 });
  await pawl.start(short);
  await latch.reached();
  await run.signal("go");
  await feed(run);
  latch.open();
  await run.result();
  expect(order).toEqual(["short", "long"]);
});

test("several workers share a queue, and each step runs once", async () => {
  const place = new Place();
  const calls: string[] = [];
  const flow = defineWorkflow({ name: "flow" }, async ({ input, step }) => {
    await step.run({ name: "a" }, () => calls.push(`a${input}`));
    await step.sleep("nap", 60);
    await step.run({ name: "b" }, () => calls.push(`b${input}`));
    return input;
  });
  const pawls = await Promise.all(range(3).map(() => place.serve([flow])));
  const runs = await Promise.all(range(200).map((index) => pawls[index % 3].start(flow, index)));
  expect(await Promise.all(runs.map((run) => run.result()))).toEqual(range(200));
  expect([calls.length, new Set(calls).size]).toEqual([400, 400]);
});

function twoSteps(latch: Latch, calls: string[]) {
  return defineWorkflow({ name: "flow" }, async ({ step }) => {
    await step.run({ name: "first", retryPolicy: ONCE }, (attempt) => calls.push("first") && latch.hold(attempt));
    await step.run({ name: "second" }, () => calls.push("second"));
  });
}

test("a worker that stops finishes the step in flight, starts no other, and hands the run on", async () => {
  const [place, latch, calls] = [new Place(), new Latch(), []];
  const flow = twoSteps(latch, calls);
  const pawl = await place.serve([flow]);
  const run = await pawl.start(flow);
  await latch.reached();
  const stopped = pawl.serving.stop();
  const later = await pawl.start(flow);
  latch.open();
  await stopped;
  expect([calls, await namesOf(run, "step.completed"), await later.status()]).toEqual([
    ["first"],
    ["first"],
    "pending",
  ]);
  await later.cancel();
  await place.serve([flow]);
  await run.result();
  expect(calls).toEqual(["first", "second"]);
});

test("a worker that is aborted while it drains uses none of the step's attempts", async () => {
  const [place, latch, calls] = [new Place(), new Latch(), []];
  const flow = twoSteps(latch, calls);
  const pawl = await place.serve([flow]);
  const run = await pawl.start(flow);
  await latch.reached();
  await Promise.all([pawl.serving.stop(), pawl.serving.stop({ abort: true })]);
  expect(latch.aborts).toMatchObject([{ code: "WORKER_STOPPED" }]);
  latch.open();
  await place.serve([flow]);
  await run.result();
  expect(calls).toEqual(["first", "first", "second"]);
});

test("closing keeps the step that `run` has in flight, and a worker goes on from it", async () => {
  const [place, latch, calls] = [new Place(), new Latch(), []];
  const flow = twoSteps(latch, calls);
  const pawl = await place.open();
  const refused = expect(pawl.run(flow)).rejects.toMatchObject({ code: "STORE_CLOSED" });
  await latch.reached();
  await Promise.all([pawl.close(), latch.open(), refused]);
  const next = await place.serve([flow]);
  await next.get((await next.list())[0].id).result();
  expect(calls).toEqual(["first", "second"]);
});

test("a queue is served for as long as its worker runs, beside another in the same process", async () => {
  const kernel = new Place().kernel();
  expect(await kernel.isServed("a")).toBe(false);
  const [first, second] = [kernel.worker({ queues: ["a"] }), kernel.worker({ queues: ["b"] })];
  await until(() => kernel.isServed("b"));
  await until(() => kernel.isServed("a"));
  await second.stop();
  expect([await kernel.isServed("a"), await kernel.isServed("b")]).toEqual([true, false]);
  await first.stop();
  expect(await kernel.isServed("a")).toBe(false);
});

test("a run lends its seat while one child waits for a queue and another waits for that child", async () => {
  const latch = new Latch();
  const queued = defineWorkflow({ name: "queued" }, () => "done");
  const first = defineWorkflow({ name: "first" }, ({ step }) =>
    step.runWorkflow(queued, null, { queue: "default" }).finally(latch.open),
  );
  const second = defineWorkflow({ name: "second" }, () => latch.hold(new AbortController()));
  const parent = defineWorkflow({ name: "parent" }, ({ step }) =>
    Promise.all([step.runWorkflow(first), step.runWorkflow(second)]),
  );
  const pawl = await new Place().serve([parent, queued], { concurrency: 1 });
  expect(await (await pawl.start(parent)).result()).toEqual(["done", null]);
});

test("a run is attended from the commit that parks it until its process stops waiting for it", async () => {
  const place = new Place();
  const [kernel, onlooker] = [place.kernel(), place.kernel()];
  const flow = internal("flow", ({ step }) => step.waitForSignal({ signal: "go" }));
  const [first, second] = await Promise.all([1, 2].map(() => kernel.run(flow, null, { queue: "default" })));
  for (const { id } of [first, second]) {
    await until(async () => (await onlooker.get(id)).status === "waiting");
    expect(await onlooker.hasSingleRunWorker(id)).toBe(true);
  }
  // It takes no other run of the queue.
  expect(await onlooker.isServed("default")).toBe(false);
  await onlooker.cancel(first.id);
  await first.ended;
  expect([await onlooker.hasSingleRunWorker(first.id), await onlooker.hasSingleRunWorker(second.id)]).toEqual([
    false,
    true,
  ]);
  await kernel.close();
  expect(await place.sql("SELECT * FROM @workers")).toEqual([]);
});

test("an attended run that never parks is put on no record", async () => {
  const place = new Place();
  const kernel = place.kernel();
  await kernel.ready();
  const write = vi.spyOn(Store.prototype, "write");
  onTestFinished(() => write.mockRestore());
  await (
    await kernel.run(
      internal("flow", ({ step }) => step.run({ name: "one" }, () => 1)),
      null,
      {},
    )
  ).ended;
  // Its start, its step and its end.
  expect(write).toHaveBeenCalledTimes(3);
});

test("an attendant renews its record, and clears those that have expired", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const place = new Place();
  const kernel = place.kernel();
  const { id } = await kernel.run(
    internal("flow", () => null),
    null,
    { availableAt: "1h" },
  );
  await until(() => kernel.hasSingleRunWorker(id));
  await place.sql("UPDATE @workers SET until = 1");
  await place.sql("INSERT INTO @workers (id, queue, until) VALUES ('killed', 'default', 1)");
  expect(await kernel.hasSingleRunWorker(id)).toBe(false);
  vi.advanceTimersByTime(10_000);
  await until(() => kernel.hasSingleRunWorker(id));
  expect(await place.sql("SELECT * FROM @workers")).toHaveLength(1);
});
