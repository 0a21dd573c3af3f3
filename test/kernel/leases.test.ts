import { expect, test } from "vitest";
import { MAX_CRASHES } from "../../src/kernel/state/claims.ts";
import { cancel } from "../../src/kernel/state/commands.ts";
import type { EventBody } from "../../src/kernel/state/events.ts";
import { park, release, renew, resetCrashCount } from "../../src/kernel/state/owner.ts";
import { deadOwners, disownAll } from "../../src/kernel/state/queues.ts";
import { getOutcome, readEvents } from "../../src/kernel/state/reads.ts";
import { until } from "../support/pawl.ts";
import { HOUR, machine, pair } from "./machine.ts";
import { Place, range } from "./support.ts";

test("a lease keeps others out for as long as it is renewed", async () => {
  const [first, second] = pair({ leaseMs: -HOUR });
  await first.create("a");
  const lease = await first.claim("a");
  await first.store.write((tx) => renew(tx, [lease], HOUR));
  expect([await second.claim("a"), await second.claimDue()]).toEqual([undefined, []]);
  await first.store.write((tx) => renew(tx, [lease], -HOUR));
  expect(await second.claimDue()).toEqual(["a"]);
});

test("once a run is claimed again, nothing that its last owner does changes it", async () => {
  const [first, second] = pair({ leaseMs: -HOUR });
  await first.create("a");
  const lease = await first.claim("a");
  await second.claim("a");
  const before = await second.get("a");
  expect(await first.append(lease)).toBe(false);
  expect(await first.store.write((tx) => park(tx, [{ ...lease, seen: 1 }], null))).toBe(false);
  await first.store.write((tx) => renew(tx, [lease], 5));
  await first.store.write((tx) => resetCrashCount(tx, lease));
  await first.store.write((tx) => release(tx, lease));
  expect(await second.get("a")).toEqual({ ...before, crashes: 1, owner: "second" });
});

test("writers of one run never lose or repeat an event", async () => {
  const place = new Place();
  const machines = range(4).map((index) => machine(place, `machine ${index}`));
  await machines[0].create("a");
  const lease = await machines[0].claim("a");
  await Promise.all(
    machines.map(async (each) => {
      for (const _turn of range(25)) await each.append(lease);
    }),
  );
  const events = await machines[0].store.read(readEvents("a", { after: 0, limit: 999, values: false }));
  expect(events.map(({ seq }) => seq - 1)).toEqual(range(101));
});

test("an owner that is known to live keeps a run past its lease, and the run hides none behind it", async () => {
  const place = new Place();
  const [sleeper, other] = [
    machine(place, "sleeper", { leaseMs: -HOUR }),
    machine(place, "other", { isOwnerAlive: () => true }),
  ];
  for (const id of ["a", "b"]) await sleeper.create(id, { availableAt: 1 });
  await sleeper.claim("a");
  const askedAt = other.store.clock.now();
  expect(await other.claimDue()).toEqual(["b"]);
  expect(await other.get("a")).toMatchObject({ owner: "sleeper", crashes: 0 });
  expect((await other.get("a")).dueAt).toBeGreaterThan(askedAt);
});

test("the runs of a dead owner are freed at once, and a canceled one is only let go", async () => {
  const place = new Place();
  const [dead, live] = [
    machine(place, "dead"),
    machine(place, "live", { isOwnerAlive: ({ owner }) => owner !== "dead" }),
  ];
  for (const id of ["freed", "canceled", "taken", "own"]) {
    await dead.create(id);
    await (id === "own" ? live : dead).claim(id);
  }
  await live.store.write((tx) => cancel(tx, "canceled"));
  expect(await live.store.read(deadOwners(live.claimant))).toEqual(["dead"]);
  // In one commit, so that the second reads a row which the first has already changed.
  await Promise.all([live.claim("taken"), live.store.write((tx) => disownAll(tx, ["dead"]))]);
  expect(await live.claimDue()).toEqual(["freed"]);
  expect(await live.get("taken")).toMatchObject({ owner: "live", crashes: 1 });
  expect(await live.get("canceled")).toMatchObject({ owner: null, dueAt: null, crashes: 0 });
});

test("a canceled run whose owner's lease runs out is let go, and not executed", async () => {
  const [first, second] = pair({ leaseMs: -HOUR });
  await first.create("a");
  await first.claim("a");
  await second.store.write((tx) => cancel(tx, "a"));
  expect(await second.claimDue()).toEqual([]);
  expect(await second.get("a")).toMatchObject({ status: "canceled", owner: null, dueAt: null });
});

test("runs that may be what ends their process are claimed one at a time", async () => {
  const [crasher, next] = pair({ leaseMs: -HOUR });
  for (const id of ["a", "b"]) {
    await crasher.create(id);
    for (const _crash of range(2)) await crasher.claim(id);
  }
  await next.create("sound", { availableAt: 1 });
  expect(await next.claimDue()).toEqual([expect.stringMatching(/^[ab]$/), "sound"]);
  await next.create("another", { availableAt: 1 });
  await until(async () =>
    (await Promise.all(["a", "b"].map(next.get))).some(({ dueAt }) => Number(dueAt) < Date.now()),
  );
  expect(await next.claimDue(false)).toEqual(["another"]);
});

test.each([
  [[], "outside any step"],
  [["step.started done", "step.completed done", "step.started one", "step.started two"], "in step one, two"],
])("a run whose owners keep vanishing is blocked, and its parent is told: %j", async (events, where) => {
  const [crasher, next] = pair({ leaseMs: -HOUR });
  await crasher.create("parent", { queue: null });
  await crasher.create("a", { parent: "parent" });
  for (const _crash of range(MAX_CRASHES - 1)) await crasher.claim("a");
  const lease = await crasher.claim("a");
  for (const [type, name] of events.map((text) => text.split(" ")))
    await crasher.append(lease, { type, name, data: { attempt: 1 } } as EventBody);
  expect(await next.claimDue()).toEqual([]);
  const error = { code: "CRASH_LOOP", message: `The process that ran flow has died 5 times in a row, ${where}` };
  expect(await next.store.read(getOutcome("a"))).toMatchObject({ type: "run.blocked", data: { error } });
  const told = await next.store.read(readEvents("parent", { after: 1, limit: 9, values: false }));
  expect(told).toMatchObject([{ type: "child.stopped", name: "a" }]);
});
