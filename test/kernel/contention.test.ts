import { expect, test } from "vitest";
import { cancel } from "../../src/kernel/state/commands.ts";
import { enterChild, park, release } from "../../src/kernel/state/owner.ts";
import type { Lease } from "../../src/kernel/state/run.ts";
import { fire, listSchedules, saveSchedule } from "../../src/kernel/state/schedules.ts";
import { takePlace } from "../../src/kernel/state/slots.ts";
import { Transaction } from "../../src/kernel/state/transaction.ts";
import { until } from "../support/pawl.ts";
import { pair } from "./machine.ts";
import { postgres } from "./support.ts";

test("a parent cannot reopen a queued child that a worker holds", async () => {
  const [worker, parent] = pair();
  await worker.create("child");
  const lease = await worker.claim("child");
  await parent.store.write((tx) => enterChild(tx, { resume: "child" }, parent.claimant));
  expect(await worker.append(lease)).toBe(true);
});

test("a place that comes free goes to the process that has waited longest", async () => {
  const [busy, patient] = pair();
  for (const id of ["a", "b"]) await busy.create(id);
  const [a, b] = [await busy.claim("a"), await patient.claim("b")];
  // Through one store, so that two can ask in one commit: a place in the line lapses after a while.
  const ask = (who: typeof busy, { id, epoch }: Lease, limit = 1) =>
    busy.store.write((tx) => takePlace(tx, { name: "slot", limit }, { id, epoch, step: "s" }, who.claimant));
  expect([await ask(busy, a), await ask(patient, b)]).toEqual([true, false]);
  await busy.store.write((tx) => release(tx, a));
  const again = await busy.claim("a");
  expect(await Promise.all([ask(patient, b, 0), ask(busy, again), ask(patient, b)])).toEqual([false, false, true]);
});

test.runIf(postgres)("a worker hears of another machine's new run without polling", async () => {
  const [first, second] = pair();
  let hints = 0;
  second.store.watcher.watchTopic("queue q", () => hints++);
  // It may not be listening yet.
  expect(await until(() => first.create(String(Math.random())).then(() => hints))).toBeGreaterThan(0);
});

test("of two workers that saw the same tick, the slower starts nothing, even if the run has ended", async () => {
  const [quick, slow] = pair();
  const times = { cron: "* * * * *", timezone: "UTC", nextAt: 1, lastRun: null };
  const seen = { name: "s", workflow: "flow", version: null, queue: "q", input: null, labels: {}, ...times };
  const firing = (id: string) => ({ id, nextAt: 2, tick: { input: undefined } });
  await quick.store.write((tx) => saveSchedule(tx, seen));
  await quick.store.write((tx) => fire(tx, seen, firing("quick")));
  await quick.store.write((tx) => cancel(tx, "quick"));
  await slow.store.write((tx) => fire(tx, seen, firing("slow")));
  expect(await slow.store.read(listSchedules())).toMatchObject([{ nextAt: 2, lastRun: "quick" }]);
  await expect(slow.get("slow")).rejects.toMatchObject({ code: "RUN_NOT_FOUND" });
});

test("a remembered run costs no read, and is saved even if unchanged, so that a stale one is found out", async () => {
  const [first] = pair();
  const run = await first.create("a");
  const tx = new Transaction(0, new Map([["a", run]]));
  expect(tx.get("a").next()).toMatchObject({ done: true, value: { id: "a" } });
  expect(tx.finish()).toMatchObject([{ before: { revision: 1 }, run: { revision: 2 } }]);
});

test("parking is refused while the run has an event that its owner has not seen", async () => {
  const [owner, other] = pair();
  await owner.create("a");
  const lease = await owner.claim("a");
  await other.append(lease);
  const parks = (seen: number) => owner.store.write((tx) => park(tx, [{ ...lease, seen }], null));
  expect([await parks(1), await parks(2)]).toEqual([false, true]);
});
