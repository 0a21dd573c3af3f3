import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { defineWorkflow } from "../../src/sdk/index.ts";
import { until } from "../support/pawl.ts";
import { type Cluster, startPostgres } from "../support/postgres.ts";
import { type Loss, lossyProxy } from "./proxy.ts";
import { feed, Latch, namesOf, ONCE, Place, postgres, range, reaches } from "./support.ts";

/** Only the commit that is to be broken carries it. */
const MARK = "the-marked-value";

describe.each<Loss>(["answer", "request", "delay"])("a commit whose connection breaks (%s)", (loss) => {
  async function lossy(workflows = []) {
    const place = new Place();
    const proxy = await lossyProxy(postgres as string);
    const pawl = await place.open(workflows, { database: proxy.url });
    proxy.cut(MARK, loss);
    /** A commit that was held up arrives after its retry. */
    const over = () => proxy.deliver().then(() => void expect(proxy.cuts).toBe(1));
    return { place, proxy, pawl, over };
  }

  test("records a step once, and does not run it again", async () => {
    let calls = 0;
    const flow = defineWorkflow({ name: "flow" }, async ({ step }) => {
      await step.run({ name: "pay", retryPolicy: ONCE }, () => ++calls && MARK);
      await step.run({ name: "next" }, over);
    });
    const { pawl, over } = await lossy([flow]);
    pawl.worker();
    const run = await pawl.start(flow);
    await run.result();
    expect([calls, await namesOf(run, "step.completed")]).toEqual([1, ["pay", "next"]]);
  });

  test("starts one run, and executes it once", async () => {
    let calls = 0;
    const { pawl, over } = await lossy();
    expect(
      await pawl.run(
        defineWorkflow({ name: "flow" }, () => ++calls),
        MARK,
      ),
    ).toBe(1);
    await over();
    expect(await pawl.list()).toHaveLength(1);
  });

  test("stores a signal once", async () => {
    const { pawl, over } = await lossy();
    const run = await pawl.start({ name: "flow" });
    await run.signal("go", MARK);
    await over();
    expect(await feed(run, "signal")).toHaveLength(1);
  });

  test("sends a signal to a waiting run once, and says so", async () => {
    const flow = defineWorkflow({ name: "flow" }, ({ step }) => step.waitForSignal({ signal: "go" }));
    const { place, pawl, over } = await lossy();
    const run = await (await place.serve([flow])).start(flow);
    await reaches(run, "waiting");
    expect(await pawl.sendSignal({ signal: "go", data: MARK })).toEqual({ workflowRunIds: [run.id] });
    if (loss !== "delay") await over();
    await run.result();
    expect(await feed(run, "signal")).toHaveLength(1);
  });

  test("makes a transaction's writes once", async () => {
    const { place, proxy, pawl, over } = await lossy();
    await place.sql("CREATE TABLE @ledger (item INTEGER)");
    let calls = 0;
    const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
      step.transaction({ name: "book", retryPolicy: { initialInterval: 0 } }, async (client) => {
        await client.query(`INSERT INTO ${place.tablePrefix}ledger VALUES (${++calls})`);
        return MARK;
      }),
    );
    const result = pawl.run(flow);
    await until(() => proxy.cuts);
    // The commit holds the run's lock, so Pawl cannot go on before it is known what became of it.
    await sleep(100).then(over);
    expect(await result).toBe(MARK);
    expect(await place.sql("SELECT * FROM @ledger")).toEqual([{ item: loss === "request" ? 2 : 1 }]);
  });
});

test("a transaction whose commit never arrives does not hold its run for ever", async () => {
  const place = new Place();
  const proxy = await lossyProxy(postgres as string);
  const pawl = await place.open([], { database: proxy.url });
  proxy.cut(MARK, "delay");
  const flow = defineWorkflow({ name: "flow" }, ({ step }) => step.transaction("book", () => MARK));
  expect([await pawl.run(flow), proxy.cuts]).toEqual([MARK, 1]);
});

test("times are the database's, however wrong this machine's clock is", async () => {
  const now = Date.now;
  const clock = vi.spyOn(Date, "now").mockImplementation(() => now() - 86_400_000);
  onTestFinished(() => clock.mockRestore());
  const flow = defineWorkflow({ name: "flow" }, ({ step, run }) => step.sleep("nap", 100).then(() => +run.createdAt));
  expect(Math.abs((await (await new Place().open()).run(flow)) - now())).toBeLessThan(600_000);
});

describe("a server that crashes and comes back", () => {
  let cluster: Cluster;
  beforeAll(async () => {
    cluster = await startPostgres();
  });
  afterAll(() => cluster.stop());

  test("loses no result of the runs in flight, and no step runs twice", async () => {
    const place = new Place(cluster.url);
    const calls: string[] = [];
    const flow = defineWorkflow({ name: "flow" }, async ({ input, step }) => {
      for (const index of range(30)) await step.run({ name: "work" }, () => sleep(1, calls.push(`${input} ${index}`)));
      return (await step.waitForSignal({ signal: "go" }))?.data;
    });
    const [pawl] = await Promise.all(range(3).map(() => place.serve([flow], { concurrency: 4 })));
    const runs = await Promise.all(range(30).map((index) => pawl.start(flow, index)));
    const results = Promise.all(runs.map((run) => run.result()));
    await until(() => calls.length > 100);
    await cluster.halt();
    await Promise.all([cluster.start(), ...runs.map((run, index) => run.signal("go", index))]);
    await until(() => calls.length > 500);
    await cluster.restart();
    expect(await results).toEqual(range(30));
    expect([calls.length, new Set(calls).size]).toEqual([900, 900]);
    expect(await place.sql("SELECT 1 FROM @events WHERE type = 'step.completed'")).toHaveLength(930);
  });

  test("costs a transaction that had not begun none of its attempts", async () => {
    const place = new Place(cluster.url);
    let started: Promise<void> | undefined;
    const flow = defineWorkflow({ name: "flow" }, async ({ step }) => {
      await cluster.halt();
      started = sleep(50).then(cluster.start);
      return step.transaction({ name: "book", retryPolicy: ONCE }, () => "booked");
    });
    expect(await (await place.open()).run(flow).finally(() => started)).toBe("booked");
  });

  test("has a worker abort its steps before another machine could take them, and go on afterwards", async () => {
    const latch = new Latch();
    const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
      step.run({ name: "slow", retryPolicy: ONCE }, latch.hold),
    );
    const run = await (await new Place(cluster.url).serve([flow], { leaseMs: 300 })).start(flow);
    await latch.reached();
    await cluster.halt();
    await until(() => latch.aborts.length).finally(cluster.start);
    latch.open();
    await run.result();
    expect([latch.arrivals, latch.aborts]).toMatchObject([2, [{ code: "LEASE_LOST" }]]);
  });

  test("is waited for through two minutes by default, and a healthy step goes on", async () => {
    // Only the ticks of the lease and the time of day are made to pass. The reconnecting is real.
    vi.useFakeTimers({ toFake: ["setInterval", "clearInterval", "Date"] });
    onTestFinished(() => void vi.useRealTimers());
    const pass = async (seconds: number) => {
      for (const _second of range(seconds)) await sleep(10, vi.advanceTimersByTime(1000));
    };
    const latch = new Latch();
    const flow = defineWorkflow({ name: "flow" }, ({ step }) => step.run({ name: "slow" }, latch.hold));
    const run = await (await new Place(cluster.url).serve([flow])).start(flow);
    await latch.reached();
    await pass(9);
    await cluster.halt();
    await pass(125).finally(cluster.start);
    latch.open();
    await run.result();
    expect([latch.arrivals, latch.aborts]).toEqual([1, []]);
  });

  test("is listened to again", async () => {
    const place = new Place(cluster.url);
    await place.serve([]);
    const listening = `SELECT 1 FROM pg_stat_activity WHERE query = 'LISTEN @hints'`;
    await until(async () => (await place.sql(listening)).length);
    await cluster.restart();
    expect(await until(async () => (await place.sql(listening)).length)).toBe(1);
  });
});
