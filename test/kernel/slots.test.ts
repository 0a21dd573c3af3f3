import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { defineWorkflow, PauseError } from "../../src/sdk/index.ts";
import { until } from "../support/pawl.ts";
import { AT_ONCE, alone, fail, feed, internal, Latch, ONCE, Place, range, reaches, refusal } from "./support.ts";

test("a slot caps the attempts of all runs and workers, failed ones too", async () => {
  const place = new Place();
  const full = new Latch();
  let [inside, most] = [0, 0];
  const options = { name: "call", slot: { name: "api", limit: 3 }, retryPolicy: AT_ONCE };
  const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
    step.map(options, range(4), async (item, attempt) => {
      most = Math.max(most, ++inside);
      await full.hold(attempt);
      await sleep(2);
      inside--;
      return item === 0 && attempt.attempt === 1 ? fail() : item;
    }),
  );
  const pawls = await Promise.all(range(3).map(() => place.open()));
  const results = Promise.all(pawls.map((pawl) => pawl.run(flow)));
  await full.reached(3);
  full.open();
  expect(await results).toEqual([range(4), range(4), range(4)]);
  expect(most).toBe(3);
});

test("a canceled run's place passes on, and one that is canceled in the line takes none", async () => {
  const latch = new Latch();
  const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
    step.run({ name: "call", slot: { name: "api", limit: 1 } }, latch.hold),
  );
  const pawl = await new Place().serve([flow]);
  const holder = await pawl.start(flow);
  await latch.reached();
  const [quitter, next] = [await pawl.start(flow), await pawl.start(flow)];
  await reaches(quitter, "running");
  await quitter.cancel();
  await holder.cancel();
  await latch.reached(2);
  latch.open();
  await next.result();
  expect(latch.arrivals).toBe(2);
});

test("a pause uses no attempt", async () => {
  const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
    step.run({ name: "call", retryPolicy: ONCE, slot: { name: "api", limit: 1 } }, ({ pauses, lastFailure }) =>
      pauses < 3 ? fail(new PauseError("slow down", { duration: 20 })) : lastFailure?.code,
    ),
  );
  expect(await (await alone()).run(flow)).toBe("PAUSED");
});

test("a pause holds back the slot in every process, and no other slot", async () => {
  const place = new Place();
  const calls: unknown[] = [];
  const flow = defineWorkflow({ name: "flow" }, ({ input, step }) =>
    step.run({ name: "call", slot: { name: input as string, limit: 5 } }, () => {
      calls.push(input);
      if (input === "spent") throw new PauseError("quota", { duration: "1h" });
    }),
  );
  const first = await place.serve([flow]);
  const paused = await first.start(flow, "spent");
  await reaches(paused, "waiting");
  await first.serving.stop();
  const second = await place.serve([flow]);
  const held = await second.start(flow, "spent");
  await reaches(held, "waiting");
  await second.run(flow, "fresh");
  expect(calls).toEqual(["spent", "fresh"]);
  const [{ data }] = await feed(paused, "step.retrying");
  expect(await feed(held, "step.waiting")).toMatchObject([{ data: { slot: "spent", until: data.until } }]);
});

test("`admit` surrounds each attempt, and what it throws records nothing and frees the place", async () => {
  const order: string[] = [];
  const slot = { name: "api", limit: 1 };
  const flow = internal("flow", async ({ step }) => {
    await refusal(step.run({ name: "refused", slot, admit: async () => fail() }, () => order.push("never")));
    const admit = async () => order.push("in") && (() => order.push("out"));
    const duringBackoff = (pause: Promise<unknown>) => pause.then(() => void order.push("paused"));
    await step.run(
      { name: "call", slot, admit, duringBackoff, retryPolicy: AT_ONCE },
      (at) => at.attempt > 1 || fail(),
    );
  });
  const run = await (await new Place().serve([flow])).start(flow);
  await until(async () => (await run.status()) === "completed");
  expect(order).toEqual(["in", "out", "paused", "in", "out"]);
  expect((await feed(run)).filter(({ name }) => name === "refused")).toEqual([]);
});
