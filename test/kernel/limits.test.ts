// Concurrency and rate limits on the runs that share a key.
import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { cancel } from "../../src/kernel/state/commands.ts";
import { removeTrees } from "../../src/kernel/state/removal.ts";
import { defineWorkflow, type Handle, type StartOptions } from "../../src/sdk/index.ts";
import { openTest } from "../../src/sdk/testing.ts";
import { until } from "../support/pawl.ts";
import { machine } from "./machine.ts";
import { alone, fail, Place, range, reaches, refusal } from "./support.ts";

const one = { concurrency: { key: "customer", limit: 1 } };

/** Holds its place until it is sent `go`, and fails if that says so. */
const held = defineWorkflow({ name: "held" }, async ({ step, run }) =>
  (await step.waitForSignal({ signal: "go" }))?.data === "fail" && run.stops === 0 ? fail() : "done",
);

/** Takes as many milliseconds as its input says, and gives the time at which it began. */
const timed = defineWorkflow({ name: "timed" }, ({ input, step, run }) =>
  step.sleep("work", Number(input ?? 0)).then(() => run.startedAt.getTime()),
);

const statuses = (runs: Handle[]) => Promise.all(runs.map((run) => run.status()));

async function virtual() {
  const engine = await openTest({ workflows: [timed], now: new Date(0) });
  const start = (options: StartOptions, ms = 0) => engine.pawl.start(timed, ms, options);
  return { ...engine, start };
}

async function expectNothingLeft(place: Place) {
  expect([await place.sql("SELECT * FROM @limits"), await place.sql("SELECT * FROM @line")]).toEqual([[], []]);
}

test("each key's concurrency holds over several workers, and is reached", async () => {
  const place = new Place();
  const [now, most] = [
    [0, 0, 0],
    [0, 0, 0],
  ];
  const flow = defineWorkflow({ name: "flow" }, ({ input: key, step }: any) =>
    step.run({ name: "work" }, async () => {
      most[key] = Math.max(most[key], ++now[key]);
      await until(() => most[key] > key);
      await nextTurn();
      now[key]--;
    }),
  );
  const workers = await Promise.all(range(3).map(() => place.serve([flow])));
  const start = (index: number, key: number) =>
    workers[index % 3].start(flow, key, { concurrency: { key: `customer ${key}`, limit: key + 1 } });
  const runs = await Promise.all(range(15).flatMap((index) => range(3).map((key) => start(index, key))));
  await Promise.all(runs.map((run) => run.result()));
  expect(most).toEqual([1, 2, 3]);
  await expectNothingLeft(place);
});

test("a long line holds up no other run, and is served by priority and then in order", async () => {
  const place = new Place();
  const order: unknown[] = [];
  const noted = defineWorkflow({ name: "noted" }, ({ input }) => order.push(input));
  const pawl = await place.serve([held, noted], { concurrency: 1 });
  const holder = await pawl.start(held, null, one);
  const line = await Promise.all(range(50).map((index) => pawl.start(noted, index, one)));
  line.push(await pawl.start(noted, "urgent", { ...one, priority: 1 }));
  await (await pawl.start(noted, "another key", { concurrency: { key: "other", limit: 1 } })).result();
  await (await pawl.start(noted, "no key")).result();
  expect(await place.sql("SELECT id FROM @runs WHERE status = 'pending' AND due_at IS NULL")).toHaveLength(51);
  await holder.signal("go");
  await Promise.all(line.map((run) => run.result()));
  expect(order).toEqual(["another key", "no key", "urgent", ...range(50)]);
});

test("a run that fails or is canceled gives up its place, and a resume puts it in line again", async () => {
  const place = new Place();
  const pawl = await place.serve([held]);
  const runs = await Promise.all(range(4).map(() => pawl.start(held, null, one)));
  await runs[1].cancel();
  await runs[0].signal("go", "fail");
  await reaches(runs[2], "waiting");
  for (const run of [runs[0], runs[3]]) await run.resume();
  await runs[2].cancel();
  await reaches(runs[3], "waiting");
  expect(await statuses(runs)).toEqual(["pending", "canceled", "canceled", "waiting"]);
  await runs[3].signal("go");
  expect(await runs[0].result()).toBe("done");
  await expectNothingLeft(place);
});

test("a canceled run keeps its place until its step has ended", async () => {
  let end: (() => void) | undefined;
  const stubborn = defineWorkflow({ name: "stubborn" }, ({ step }) =>
    step.run({ name: "work" }, () => new Promise<void>((resolve) => (end = resolve))),
  );
  const place = new Place();
  const pawl = await place.serve([stubborn, timed]);
  const [first, second] = [await pawl.start(stubborn, null, one), await pawl.start(timed, 0, one)];
  await until(() => end);
  await first.cancel();
  expect(await place.sql("SELECT run FROM @line")).toEqual([{ run: second.id }]);
  end?.();
  await second.result();
});

test("a canceled run whose owner is gone is not removed before it has given up its place", async () => {
  const place = new Place();
  const gone = machine(place, "gone", { leaseMs: -1 });
  await gone.create("a", { limits: one });
  await gone.claim("a");
  await gone.store.write((tx) => cancel(tx, "a"));
  const remove = () => gone.store.write((tx) => removeTrees(tx, ["a"], gone.claimant, Number.POSITIVE_INFINITY));
  expect([await remove(), await remove()]).toEqual([[], ["a"]]);
  await expectNothingLeft(place);
});

test("pawl.run waits in line with no worker, and is woken by another process", async () => {
  const place = new Place();
  const [here, there] = [await place.open(), await place.serve([held])];
  const holder = await there.start(held, null, one);
  const result = here.run(timed, 0, one);
  await until(async () => (await place.sql("SELECT run FROM @line")).length);
  await holder.signal("go");
  expect(await result).toBeGreaterThan(0);
});

test("a run whose row is damaged does not stop the line", async () => {
  const place = new Place();
  const pawl = await place.serve([held]);
  const runs = await Promise.all(range(3).map(() => pawl.start(held, null, one)));
  await place.sql(`UPDATE @runs SET limits = 'x' WHERE id = '${runs[1].id}'`);
  for (const run of [runs[2], runs[0]]) await run.signal("go");
  expect(await runs[2].result()).toBe("done");
});

test("a rate holds over several workers by the database's clock, and its key is forgotten afterwards", async () => {
  const place = new Place();
  const workers = await Promise.all(range(2).map(() => place.serve([timed])));
  const rateLimit = { key: "customer", limit: 3, period: 100 };
  const runs = await Promise.all(range(10).map((index) => workers[index % 2].start(timed, 0, { rateLimit })));
  const began = (await Promise.all(runs.map((run) => run.result()))).sort();
  // Two processes may round PostgreSQL's time differently.
  for (const index of range(7)) expect(began[index + 3] - began[index]).toBeGreaterThanOrEqual(98);
  const kernel = place.kernel();
  await until(async () => (await kernel.remove(["none"])) && (await place.sql("SELECT * FROM @limits")).length === 0);
});

test("a rate counts from when runs really begin, so a backlog is not let out at once", async () => {
  const { pawl, clock, start, close } = await virtual();
  onTestFinished(close);
  const options = { queue: "later", rateLimit: { key: "k", limit: 2, period: "1m" } };
  const runs = await Promise.all(range(5).map(() => start(options)));
  await clock.advance("10m");
  pawl.worker({ queues: ["later"] });
  await clock.advance("10m");
  expect(await Promise.all(runs.map(async (run) => (await run.result()) / 60_000))).toEqual([10, 10, 11, 11, 12]);
});

test("a run that is canceled before it begins does not count toward a rate", async () => {
  const { clock, start, close } = await virtual();
  onTestFinished(close);
  const runs = await Promise.all(range(3).map(() => start({ rateLimit: { key: "k", limit: 1, period: 1000 } })));
  await clock.advance(500);
  await runs[1].cancel();
  await clock.advance(5000);
  expect(await runs[2].result()).toBe(1000);
});

test("a run takes no place before it is available, and fails at its deadline while in line", async () => {
  const { clock, start, close } = await virtual();
  onTestFinished(close);
  const later = await start({ ...one, availableAt: 100 });
  const first = await start(one, 500);
  const late = await start({ ...one, deadlineAt: 200 });
  const patient = await start({ ...one, availableAt: 50, deadlineAt: 900 });
  await clock.advance(200);
  expect((await refusal(late.result())).code).toBe("DEADLINE_EXCEEDED");
  await clock.advance(1000);
  expect([await first.result(), await patient.result(), await later.result()]).toEqual([0, 500, 500]);
});

test("the limit of the latest start applies to the whole line", async () => {
  const { clock, start, close } = await virtual();
  onTestFinished(close);
  const runs = [await start(one, 100), await start(one, 100)];
  await clock.advance(10);
  runs.push(await start({ concurrency: { key: "customer", limit: 2 } }, 100));
  await clock.advance(1000);
  expect(await Promise.all(runs.map((run) => run.result()))).toEqual([0, 10, 100]);
});

test("under both limits, each run begins as early as they allow", async () => {
  const arrivals = fc.array(fc.record({ gap: fc.nat(60), ms: fc.nat(150) }), { minLength: 1, maxLength: 10 });
  const count = fc.integer({ min: 1, max: 3 });
  const check = async (given: { gap: number; ms: number }[], atOnce: number, perPeriod: number) => {
    const { clock, start, close } = await virtual();
    const options = {
      concurrency: { key: "k", limit: atOnce },
      rateLimit: { key: "k", limit: perPeriod, period: 100 },
    };
    const [runs, begins, ends]: [Handle<number>[], number[], number[]] = [[], [], []];
    for (const { gap, ms } of given) {
      await clock.advance(gap);
      runs.push(await start(options, ms));
      const hasPlace = ends.toSorted((a, b) => a - b).at(-atOnce) ?? 0;
      const hasTurn = (begins.at(-perPeriod) ?? -100) + 100;
      begins.push(Math.max(clock.now().getTime(), hasPlace, hasTurn));
      ends.push((begins.at(-1) as number) + ms);
    }
    await clock.advance("1m");
    expect(await Promise.all(runs.map((run) => run.result())).finally(close)).toEqual(begins);
  };
  await fc.assert(fc.asyncProperty(arrivals, count, count, check), { seed: 1, numRuns: 60 });
});

test.each([
  [{ concurrency: 3 }, "concurrency needs a key"],
  [{ concurrency: { key: "", limit: 1 } }, "concurrency needs a key"],
  [{ concurrency: { key: "k", limit: 0 } }, "concurrency needs a limit"],
  [{ concurrency: { key: "k", limit: 1, period: "1s" } }, 'no option "period"'],
  [{ rateLimit: { key: "k", limit: 1.5, period: "1s" } }, "rateLimit needs a limit"],
  [{ rateLimit: { key: "k", limit: 1 } }, "rateLimit needs a period"],
])("%j is refused", async (options: any, why) => {
  const { code, message } = await refusal((await alone()).start(timed, 0, options));
  expect([code, message]).toEqual(["OPTION_INVALID", expect.stringContaining(why)]);
});
