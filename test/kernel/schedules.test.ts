import * as v from "valibot";
import { expect, test } from "vitest";
import { defineWorkflow } from "../../src/sdk/index.ts";
import { until } from "../support/pawl.ts";
import { alone, fail, Place, range, reaches } from "./support.ts";

const echo = defineWorkflow({ name: "echo" }, ({ input }) => input);

/** Its next tick is years away, so it fires only when a test makes it overdue. */
const RARELY = { cron: "0 0 29 2 *", timezone: "UTC" };

async function tick(place: Place, at = 1) {
  await place.sql(`UPDATE @schedules SET next_at = ${at}`);
  await until(async () => (await place.sql("SELECT next_at FROM @schedules"))[0].next_at > Date.now());
}

test("a tick fires once however many workers there are, and years of missed ones are one catch-up", async () => {
  const place = new Place();
  const [pawl] = await Promise.all(range(4).map(() => place.serve([echo])));
  await pawl.schedule(echo, "tock", RARELY);
  for (const count of [1, 2, 3]) {
    await tick(place, count);
    const [{ lastRun }] = await pawl.schedules();
    expect(await pawl.get(lastRun as string).result()).toBe("tock");
    expect(await pawl.list()).toHaveLength(count);
  }
});

test("a tick is dropped while the last one's run is still going", async () => {
  const place = new Place();
  const flow = defineWorkflow({ name: "flow" }, ({ step }) => step.waitForSignal({ signal: "go" }));
  const pawl = await place.serve([flow]);
  await pawl.schedule(flow, null, RARELY);
  await tick(place);
  await tick(place);
  const runs = await pawl.list();
  expect(runs).toHaveLength(1);
  await pawl.signal(runs[0].id, "go");
  await reaches(pawl.get(runs[0].id), "completed");
  await tick(place);
  expect(await pawl.list()).toHaveLength(2);
});

test("a schedule that another process makes fires by the clock, on its queue", async () => {
  const place = new Place();
  await place.serve([echo], { queues: ["night"] });
  const pawl = await place.open();
  await pawl.schedule(echo, undefined, { cron: "* * * * * *", queue: "night", name: "often" });
  expect(await until(async () => (await pawl.list({ status: "completed" }))[0])).toMatchObject({ queue: "night" });
  expect([await pawl.unschedule("often"), await pawl.unschedule("often")]).toEqual([true, false]);
  expect(await pawl.schedules()).toEqual([]);
});

test("saving the same times again keeps a missed tick, and other times drop it", async () => {
  const place = new Place();
  const pawl = await place.open();
  await pawl.schedule(echo, 1, RARELY);
  await place.sql("UPDATE @schedules SET next_at = 1");
  await pawl.schedule(echo, 2, RARELY);
  expect(await pawl.schedules()).toMatchObject([{ name: "echo", nextAt: new Date(1) }]);
  await pawl.schedule(echo, 2, { cron: "0 9 * * *", timezone: "Asia/Kolkata" });
  expect((await pawl.schedules())[0].nextAt?.toISOString()).toContain("T03:30:00");
});

test("a tick whose run cannot be made is stored as failed", async () => {
  const place = new Place();
  const kernel = place.kernel();
  kernel.register(echo);
  await kernel.schedule(echo, null, { name: "gone", ...RARELY });
  kernel.worker({}, async () => fail(new Error("The file is gone")));
  await tick(place);
  const [{ lastRun }] = await kernel.schedules();
  await expect((await place.open()).get(lastRun as string).result()).rejects.toThrow("The file is gone");
});

test.each([
  [{ cron: "daily" }, "SCHEDULE_INVALID"],
  [{ cron: "0 0 30 2 *" }, "SCHEDULE_INVALID"],
  [{ cron: "0 9 * * *", timezone: "Mars/Olympus" }, "SCHEDULE_INVALID"],
  [{}, "SCHEDULE_INVALID"],
  [{ cron: "0 9 * * *", tz: "UTC" }, "OPTION_INVALID"],
])("the schedule %j is refused", async (options, code) => {
  const pawl = await alone();
  await expect(pawl.schedule(echo, null, options as never)).rejects.toMatchObject({ code });
  expect(await pawl.schedules()).toEqual([]);
});

test("a schedule's input is checked when it is made", async () => {
  const scheduled = (await alone()).schedule({ name: "typed", schema: v.string() }, 1, RARELY);
  await expect(scheduled).rejects.toMatchObject({ code: "INPUT_INVALID" });
});
