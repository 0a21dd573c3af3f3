import * as v from "valibot";
import { expect, test } from "vitest";
import { defineWorkflow } from "../../src/sdk/index.ts";
import { until } from "../support/pawl.ts";
import { alone, fail, feed, Latch, Place, range, reaches, refusal, served } from "./support.ts";

const listener = defineWorkflow({ name: "listener" }, ({ step }) => step.waitForSignal({ signal: "go" }));

test("a sleep ends no sooner than it should, near or far, and at once for a time that has passed", async () => {
  const flow = defineWorkflow({ name: "flow" }, async ({ step }) => {
    await step.sleep("near", 10);
    await step.sleep("far", "200ms");
    await step.sleep("past", new Date(0));
  });
  const run = await (await served(flow)).start(flow);
  await run.result();
  const [waits, ends] = [await feed(run, "step.waiting"), await feed(run, "step.completed")];
  expect(ends.map(({ name }) => name)).toEqual(["near", "far", "past"]);
  for (const [index, { at }] of ends.entries()) expect(+at).toBeGreaterThanOrEqual(waits[index]?.data.until);
});

test("`run` waits out a sleep and a signal by itself, with no worker", async () => {
  const place = new Place();
  const [pawl, other] = [await place.open(), await place.open()];
  const flow = defineWorkflow({ name: "flow" }, async ({ step }) => {
    await step.sleep("nap", 100);
    return step.waitForSignal({ signal: "go" });
  });
  const result = pawl.run(flow);
  await until(async () => (await other.sendSignal({ signal: "go", data: 7 })).workflowRunIds.length);
  expect(await result).toEqual({ data: 7 });
});

test("a replay does not start a sleep over, and one of years does not end early", async () => {
  const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
    Promise.all([step.sleep("long", "10 years"), step.waitForSignal({ signal: "poke" })]),
  );
  const run = await (await served(flow)).start(flow);
  await reaches(run, "waiting");
  await run.signal("poke");
  await until(async () => (await feed(run, "step.completed")).length);
  await reaches(run, "waiting");
  expect((await feed(run)).filter(({ name }) => name === "long")).toMatchObject([{ type: "step.waiting" }]);
});

test("signals that come early are kept, and each is used once, oldest first", async () => {
  const flow = defineWorkflow({ name: "flow" }, async ({ step }) => {
    const got = [];
    for (const _turn of range(4)) got.push((await step.waitForSignal({ signal: "go" }))?.data);
    return got;
  });
  const pawl = await new Place().open([flow]);
  const run = await pawl.start(flow);
  await pawl.signal(run.id, "other", "never asked for");
  for (const data of [1, 2, 3]) await pawl.signal(run.id, "go", data);
  pawl.worker();
  await reaches(run, "waiting");
  await run.signal("go");
  expect(await run.result()).toEqual([1, 2, 3, null]);
  await expect(run.signal("go")).rejects.toMatchObject({ code: "RUN_ENDED" });
});

test("a wait gives null at its timeout, and the signal that came too late goes to the next", async () => {
  const place = new Place();
  const flow = defineWorkflow({ name: "flow" }, async ({ step }) => [
    await step.waitForSignal({ signal: "go", timeout: 100 }),
    await step.waitForSignal({ signal: "go" }),
  ]);
  const kernel = place.kernel();
  const run = (await place.open()).get(await kernel.start(flow, null));
  await kernel.drive(run.id, flow, { linger: () => 0 });
  const [wait] = await feed(run, "step.waiting");
  await until(() => kernel.clock.now() > wait?.data.until + 20);
  await run.signal("go", "late");
  await kernel.drive(run.id, flow);
  expect(await run.result()).toEqual([null, { data: "late" }]);
});

test("a signal that does not fit fails the wait, and a resume waits for another", async () => {
  const schema = v.pipe(v.string(), v.toUpperCase());
  const flow = defineWorkflow({ name: "flow" }, ({ step }) => step.waitForSignal({ signal: "go", schema }));
  const run = await (await served(flow)).start(flow);
  await run.signal("go", 1);
  await expect(run.result()).rejects.toMatchObject({ code: "INPUT_INVALID" });
  await run.resume();
  await reaches(run, "waiting");
  await run.signal("go", "yes");
  expect(await run.result()).toEqual({ data: "YES" });
});

test("sendSignal reaches each run that waits now, once, and no other", async () => {
  const place = new Place();
  const pawl = await place.serve([listener]);
  const [first, second, canceled] = await Promise.all(range(3).map(() => pawl.start(listener)));
  for (const run of [first, second, canceled]) await reaches(run, "waiting");
  await canceled.cancel();
  await pawl.start(listener, null, { queue: "unserved" });
  const other = await place.open();
  const sent = await Promise.all([pawl, other].map((each) => each.sendSignal({ signal: "go", data: [1] })));
  expect(sent.flatMap(({ workflowRunIds }) => workflowRunIds).sort()).toEqual([first.id, second.id].sort());
  expect([await first.result(), await second.result()]).toEqual([{ data: [1] }, { data: [1] }]);
});

test("a workflow's sendSignal is not sent again on replay", async () => {
  const sender = defineWorkflow({ name: "sender" }, async ({ step, run }) => {
    const sent = await step.sendSignal({ signal: "go", data: "hello" });
    return run.stops === 0 ? fail() : sent;
  });
  const pawl = await served(listener, sender);
  const early = await pawl.start(listener);
  await reaches(early, "waiting");
  const run = await pawl.start(sender);
  await refusal(run.result());
  const late = await pawl.start(listener);
  await reaches(late, "waiting");
  await run.resume();
  expect(await run.result()).toEqual({ workflowRunIds: [early.id] });
  expect(await early.result()).toEqual({ data: "hello" });
  expect(await feed(late, "signal")).toEqual([]);
});

test("one branch can signal another of the same run while a third keeps it busy", async () => {
  const latch = new Latch();
  const flow = defineWorkflow({ name: "flow" }, async ({ step }) => {
    const [heard] = await Promise.all([
      step.waitForSignal({ signal: "go" }).finally(latch.open),
      step.run({ name: "busy" }, latch.hold),
      step.sleep("first", 0).then(() => step.sendSignal({ signal: "go", data: 1 })),
    ]);
    return heard;
  });
  expect(await (await alone()).run(flow)).toEqual({ data: 1 });
});

test("a run that completes leaves no wait behind", async () => {
  const place = new Place();
  const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
    Promise.race([step.waitForSignal({ signal: "go" }), step.sleep("give up", 5)]),
  );
  await (await place.open()).run(flow);
  expect(await place.sql("SELECT * FROM @waits")).toEqual([]);
});

test("waits that ended while the run was away win in the order in which they ended", async () => {
  const place = new Place();
  const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
    Promise.race(["a", "b", "c"].map((signal) => step.waitForSignal({ signal }).then(() => signal))),
  );
  const pawl = await place.serve([flow]);
  const run = await pawl.start(flow);
  await reaches(run, "waiting");
  await pawl.serving.stop();
  for (const name of ["c", "a", "b"]) await run.signal(name);
  pawl.worker();
  expect(await run.result()).toBe("c");
});

test("a signal that is stored just as the run parks wakes it", async () => {
  const place = new Place();
  const kernel = place.kernel();
  const id = await kernel.start(listener, null);
  let sent: Promise<void> | undefined;
  const linger = () => {
    sent ??= kernel.signal(id, "go", "just now");
    return 0;
  };
  await kernel.drive(id, listener, { linger });
  await sent;
  expect(await kernel.get(id)).toMatchObject({ status: "completed" });
});

test("a wait that has ended is not reached by the broadcast that follows it", async () => {
  const relay = defineWorkflow({ name: "relay" }, async ({ step }) => {
    await step.waitForSignal({ signal: "ball" });
    const { workflowRunIds } = await step.sendSignal({ signal: "ball", data: "its own" });
    return [workflowRunIds, await step.waitForSignal({ signal: "ball", timeout: 0 })];
  });
  const run = await (await served(relay)).start(relay);
  await until(async () => (await feed(run, "step.waiting")).length > 0);
  await run.signal("ball");
  expect(await run.result()).toEqual([[], null]);
});

test("no step starts in a run that is canceled in the commit that wakes it", async () => {
  let attempts = 0;
  const flow = defineWorkflow({ name: "flow" }, async ({ step }) => {
    await step.waitForSignal({ signal: "go" });
    await step.run({ name: "pay" }, () => ++attempts);
  });
  const kernel = new Place().kernel();
  kernel.register(flow);
  kernel.worker();
  const id = await kernel.start(flow, null, { queue: "default" });
  await until(async () => (await kernel.get(id)).status === "waiting" && !kernel.isBusy);
  await Promise.all([kernel.signal(id, "go"), kernel.cancel(id)]);
  await kernel.released(id);
  expect(attempts).toBe(0);
});

test.each([-1, -0.5, "-500ms", "-2 days"])("a wait of %s is over at once", async (duration) => {
  const flow = defineWorkflow({ name: "flow" }, async ({ step }) => {
    await step.sleep("until due", duration);
    return step.waitForSignal({ signal: "never", timeout: duration });
  });
  expect(await (await served()).run(flow, null, { availableAt: duration })).toBeNull();
});

test.each(["-soon", Number.NaN, Number.NEGATIVE_INFINITY])("a sleep of %s is refused", async (duration) => {
  const flow = defineWorkflow({ name: "flow" }, ({ step }) => step.sleep("nap", duration));
  await expect((await served()).run(flow)).rejects.toMatchObject({ code: "DURATION_INVALID" });
});
