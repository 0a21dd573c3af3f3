import * as v from "valibot";
import { describe, expect, test } from "vitest";
import { BlockedError, defineWorkflow, defineWorkflowSpec, type Handle } from "../../src/sdk/index.ts";
import { until } from "../support/pawl.ts";
import {
  AT_ONCE,
  alone,
  fail,
  feed,
  internal,
  Latch,
  ONCE,
  Place,
  range,
  reaches,
  refusal,
  served,
} from "./support.ts";

async function childOf(pawl: { get(id: string): Handle }, parent: Handle) {
  const wait = await until(async () => (await feed(parent, "step.waiting")).find(({ data }) => data.child));
  return pawl.get(wait.data.child);
}

describe.each([
  ["beside its parent", undefined],
  ["on a queue", "default"],
])("a child %s", (_where, queue) => {
  /** Starts a parent that only runs this child, on a worker with one seat. */
  async function family(body: Parameters<typeof defineWorkflow>[1], options = {}) {
    const child = defineWorkflow({ name: "child" }, body);
    const parent = defineWorkflow({ name: "parent" }, ({ step }) => step.runWorkflow(child, 20, { queue, ...options }));
    const pawl = await new Place().serve([parent, child], { concurrency: 1 });
    const run = await pawl.start(parent);
    return { pawl, run, child: await childOf(pawl, run) };
  }

  test("counts once in its parent's usage, with its descendants, as it fails, is tried again and completes", async () => {
    const spend = (step, name, tokens, work = () => {}) =>
      step.run({ name, retryPolicy: ONCE }, ({ addUsage, attempt }) => work(addUsage({ tokens }), attempt));
    let between = {};
    const leaf = defineWorkflow({ name: "leaf" }, ({ step }) => spend(step, "leaf", 1));
    const child = defineWorkflow({ name: "child" }, async ({ step, input: fails }) => {
      await step.runWorkflow(leaf, null, { queue });
      await spend(step, "own", 10, (_, attempt) => fails && attempt === 1 && fail());
    });
    const parent = internal("parent", async ({ step, run }) => {
      const look = () =>
        step.run({ name: "look" }, async () => (await Promise.all([run.usage(), run.usage()]))[1].tokens);
      await spend(step, "own", 100);
      await step.runWorkflow(child, false, { queue });
      const first = await look();
      const duringBackoff = async (pause) => ([between] = await Promise.all([run.usage(), pause]));
      await step.runWorkflow(child, true, { queue, retryPolicy: { ...AT_ONCE, maximumAttempts: 2 }, duringBackoff });
      return [first, between.tokens, await look(), await look()];
    });
    const pawl = await new Place().serve([parent, child, leaf]);
    expect(await (await pawl.start(parent)).result()).toEqual([111, 122, 132, 132]);
  });

  test("gives its output, and is not listed with the top-level runs", async () => {
    const { pawl, run } = await family(({ input, run }) => [input, run.parent, run.queue]);
    expect(await run.result()).toEqual([20, run.id, queue ?? null]);
    expect(await pawl.list()).toMatchObject([{ id: run.id }]);
  });

  test("parks, and wakes for a timer and for a signal of its own", async () => {
    const { run, child } = await family(async ({ step }) => {
      await step.sleep("nap", 100);
      return step.waitForSignal({ signal: "go" });
    });
    await until(async () => (await feed(child, "step.waiting")).length === 2);
    await reaches(child, "waiting");
    await reaches(run, "waiting");
    await child.signal("go", 1);
    expect(await run.result()).toEqual({ data: 1 });
  });

  test.each([
    ["failed", new Error("no")],
    ["blocked", new BlockedError("no")],
  ])("that has %s stops its parent so, and a resume goes on inside it", async (status, error) => {
    let calls = 0;
    const { run, child } = await family(async ({ step, run }) => {
      await step.run({ name: "good" }, () => ++calls);
      return step.run({ name: "bad", retryPolicy: ONCE }, () => (run.stops === 0 ? fail(error) : "mended"));
    });
    await expect(run.result()).rejects.toMatchObject({ status, message: "no" });
    await child.resume();
    expect([await run.result(), await child.result(), calls]).toEqual(["mended", "mended", 1]);
  });

  test("is resumed by a retry, and not started again", async () => {
    const { run, child } = await family(({ run }) => (run.stops < 2 ? fail() : run.id), {
      retryPolicy: { ...AT_ONCE, maximumAttempts: 3 },
    });
    expect(await run.result()).toBe(child.id);
  });

  test("is canceled by its timeout", async () => {
    const { run, child } = await family(({ step }) => step.sleep("long", "1h"), { timeout: 100 });
    await expect(run.result()).rejects.toMatchObject({ code: "TIMEOUT" });
    expect(await child.status()).toBe("canceled");
  });

  test("that is canceled by itself fails its parent", async () => {
    const latch = new Latch();
    const { run, child } = await family(({ step }) => step.run({ name: "slow" }, latch.hold));
    await latch.reached();
    await child.cancel();
    await expect(run.result()).rejects.toMatchObject({ status: "failed", code: "CANCELED" });
  });

  test("is canceled and resumed with its parent, and so is its own child", async () => {
    const latch = new Latch();
    const leaf = defineWorkflow({ name: "leaf" }, ({ step }) =>
      step.run({ name: "slow" }, latch.hold).then(() => "leaf"),
    );
    const { pawl, run, child } = await family(({ step }) => step.runWorkflow(leaf));
    await latch.reached();
    await run.cancel();
    await until(() => latch.aborts.length);
    const statuses = [run, child, await childOf(pawl, child)].map((each) => each.status());
    expect(await Promise.all(statuses)).toEqual(["canceled", "canceled", "canceled"]);
    latch.open();
    await run.resume();
    expect(await run.result()).toBe("leaf");
  });

  test("is resumed with its parent even while its aborted step is still ending", async () => {
    const [first, ending] = [new Latch(), new Latch()];
    const child = defineWorkflow({ name: "child" }, ({ step }) =>
      step.run({ name: "slow" }, (attempt) =>
        first.arrivals > 0 ? "again" : first.hold(attempt).catch(() => ending.hold(attempt)),
      ),
    );
    const parent = defineWorkflow({ name: "parent" }, ({ step }) => step.runWorkflow(child, null, { queue }));
    const run = await (await served(parent, child)).start(parent);
    await first.reached();
    if (queue) await reaches(run, "waiting");
    await run.cancel();
    await ending.reached();
    const resumed = run.resume();
    setTimeout(ending.open, 200);
    await resumed;
    expect(await run.result()).toBe("again");
  });

  test("is canceled when its parent completes without it", async () => {
    const latch = new Latch();
    const child = defineWorkflow({ name: "child" }, ({ step }) => step.run({ name: "slow" }, latch.hold));
    const parent = defineWorkflow({ name: "parent" }, ({ step }) =>
      Promise.race([step.runWorkflow(child, null, { queue }), step.waitForSignal({ signal: "enough" })]),
    );
    const pawl = await served(parent, child);
    const run = await pawl.start(parent);
    await latch.reached();
    await run.signal("enough");
    await run.result();
    expect(await (await childOf(pawl, run)).status()).toBe("canceled");
    await until(() => latch.aborts.length);
  });

  test("is one of many, and each runs once", async () => {
    const calls: unknown[] = [];
    const child = defineWorkflow({ name: "child" }, ({ input, step }) =>
      step.run({ name: "work" }, () => calls.push(input) && input),
    );
    const parent = defineWorkflow({ name: "parent" }, ({ step }) =>
      Promise.all(range(60).map((item) => step.runWorkflow(child, item, { queue }))),
    );
    const place = new Place();
    const [pawl] = await Promise.all(range(3).map(() => place.serve([parent, child])));
    expect(await (await pawl.start(parent)).result()).toEqual(range(60));
    expect(calls).toHaveLength(60);
  });
});

test("a child whose code is elsewhere goes to its parent's queue", async () => {
  const place = new Place();
  const parent = defineWorkflow({ name: "parent" }, ({ step }) =>
    step.runWorkflow(defineWorkflowSpec({ name: "far" })),
  );
  await place.serve([defineWorkflow({ name: "far" }, ({ run }) => run.queue)], { queues: ["slow"] });
  expect(await (await place.open()).run(parent, null, { queue: "slow" })).toBe("slow");
});

test("input that a child refuses fails the step", async () => {
  const child = defineWorkflow({ name: "child", schema: v.string() }, () => fail());
  const parent = defineWorkflow({ name: "parent" }, ({ step }) => step.runWorkflow(child, 1).catch(({ code }) => code));
  expect(await (await alone()).run(parent)).toBe("INPUT_INVALID");
});

test("a child goes on in the version that it began in, and blocks where that is unknown", async () => {
  const place = new Place();
  const [one, two] = ["1", "2"].map((version) =>
    defineWorkflow({ name: "child", version }, ({ step }) => step.waitForSignal({ signal: "go" }).then(() => version)),
  );
  const parentOf = (child: typeof one) => defineWorkflow({ name: "parent" }, ({ step }) => step.runWorkflow(child));
  const old = await place.serve([parentOf(one)]);
  const run = await old.start({ name: "parent" });
  await reaches(run, "waiting");
  await old.serving.stop();
  const forgetful = await place.serve([parentOf(two)]);
  await old.sendSignal({ signal: "go" });
  expect(await refusal(run.result())).toMatchObject({ status: "blocked", code: "WORKFLOW_UNKNOWN" });
  await forgetful.close();
  await place.serve([parentOf(two), one]);
  await run.resume();
  expect(await run.result()).toBe("1");
});

test("a queued child that failed while its parent was away has used that attempt, though the parent is resumed", async () => {
  const place = new Place();
  const latch = new Latch();
  const child = defineWorkflow({ name: "child" }, ({ step }) =>
    step.run({ name: "work", retryPolicy: ONCE }, (attempt) => attempt.attempt > 1 || latch.hold(attempt).then(fail)),
  );
  const options = { queue: "children", usage: { units: 1 }, retryPolicy: { ...AT_ONCE, maximumAttempts: 2 } };
  const parent = internal("parent", async ({ step, run }) => {
    await step.runWorkflow(child, null, options);
    return (await run.usage()).units;
  });
  await place.serve([child], { queues: ["children"] });
  const [first, kernel] = [await place.serve([parent]), place.kernel()];
  const run = await first.start(parent);
  await Promise.all([latch.reached(), reaches(run, "waiting")]);
  await first.serving.stop();
  latch.open();
  await until(async () => (await kernel.tree(run.id)).some(({ status }) => status === "failed"));
  await run.resume();
  first.worker();
  expect(await run.result()).toBe(2);
});

test("a child's attempt is charged to its parent while it is out, and only once over a cancel and a resume", async () => {
  const place = new Place();
  const child = defineWorkflow({ name: "child" }, ({ step }) => step.waitForSignal({ signal: "go" }));
  const parent = internal("parent", ({ step }) =>
    step.runWorkflow(child, null, { queue: "default", usage: { units: 1 } }),
  );
  const [pawl, kernel] = [await place.serve([parent, child]), place.kernel()];
  const run = await pawl.start(parent);
  const out = await until(async () => (await kernel.tree(run.id)).find(({ parent }) => parent === run.id));
  expect(await kernel.usage(run.id)).toEqual({ units: 1 });
  await run.cancel();
  await run.resume();
  await until(async () => (await kernel.get(out.id)).status !== "canceled");
  await pawl.signal(out.id, "go", 1);
  await run.result();
  expect(await kernel.usage(run.id)).toEqual({ units: 1 });
});

test("a replay that completes before it comes to a child still cancels that child", async () => {
  const child = defineWorkflow({ name: "child" }, ({ step }) => step.waitForSignal({ signal: "never" }));
  let executions = 0;
  const parent = defineWorkflow({ name: "parent" }, ({ step }) => {
    const turn = ++executions === 1 ? Promise.resolve() : new Promise(() => {});
    return Promise.race([step.waitForSignal({ signal: "go" }), turn.then(() => step.runWorkflow(child))]);
  });
  const place = new Place();
  const [pawl, kernel] = [await place.serve([parent]), place.kernel()];
  const run = await pawl.start(parent);
  await reaches(run, "waiting");
  await pawl.signal(run.id, "go");
  await run.result();
  expect((await kernel.tree(run.id)).map(({ status }) => status)).toEqual(["completed", "canceled"]);
});

test("a child that is canceled as it completes gives its parent no result", async () => {
  const kernel = new Place().kernel();
  const child = defineWorkflow({ name: "child" }, ({ run }) => {
    kernel.cancel(run.id);
    return "too late";
  });
  const parent = defineWorkflow({ name: "parent" }, ({ step }) => step.runWorkflow(child));
  const { id, ended } = await kernel.run(parent, null, {});
  await ended;
  expect(await kernel.stopped(id)).toMatchObject({ type: "run.failed", data: { error: { code: "CANCELED" } } });
});
