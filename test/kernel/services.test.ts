import { expect, test } from "vitest";
import { PauseError, type Workflow } from "../../src/kernel/index.ts";
import { until } from "../support/pawl.ts";
import { Latch, Place } from "./support.ts";

/** Asks the first of these accounts that is not paused, and gives its name. */
function asking(
  accounts: string[],
  ask: (account: string, input: unknown, attempt: any) => unknown,
  pauses: boolean | number = true,
) {
  const body: Workflow["body"] = ({ input, step, run }) => {
    let account = "";
    const list = () => accounts.map((each) => ({ account: each, slot: { name: each } }));
    const admit = async ({ service }) => {
      account = accounts[service];
      return () => {};
    };
    const services = { list, since: run.openedAt, isPausedBy: () => pauses };
    return step.run({ name: "call", services, admit }, async (attempt) => {
      await ask(account, input, attempt);
      return account;
    });
  };
  return { name: "flow", body };
}

function limit(duration: number | "1h" = "1h"): never {
  throw new PauseError("Out of quota", { duration });
}

async function outputOf(flow: Workflow) {
  const kernel = new Place().kernel();
  const id = await kernel.start(flow, null);
  await kernel.drive(id, flow);
  return kernel.decode((await kernel.stopped(id)).value);
}

test("a step goes on to the next service when one is paused", async () => {
  expect(await outputOf(asking(["a", "b"], (account) => account === "a" && limit()))).toBe("b");
});

test("with all services paused, it waits for the one that is back first", async () => {
  const flow = asking(["a", "b"], (account, _input, { attempt }) => attempt < 3 && limit(account === "a" ? "1h" : 50));
  expect(await outputOf(flow)).toBe("b");
});

test("a pause that is the step's own leaves the service open", async () => {
  const flow = asking(["a", "b"], (_account, _input, { attempt }) => attempt === 1 && limit(20), false);
  expect(await outputOf(flow)).toBe("a");
});

test("an advisory pause sends a step to its other service, and holds it only for its own backoff if that fails too", async () => {
  const asked: string[] = [];
  const ask = (account: string) => asked.push(account) < 3 && limit(account === "a" ? 20 : "1h");
  expect([await outputOf(asking(["a", "b"], ask, 3_600_000)), asked]).toEqual(["a", ["a", "b", "a"]]);
});

test("a resume takes a held run only if nothing has happened since its caller saw it idle", async () => {
  const flow = asking(["a"], () => limit());
  const kernel = new Place().kernel();
  const id = await kernel.start(flow, null);
  const driving = kernel.drive(id, flow);
  const lastType = async () => (await kernel.events(id).next()).value.at(-1).type;
  await until(async () => (await lastType()) === "step.waiting");
  const { seq } = await kernel.get(id);
  await expect(kernel.resume(id, null, { idleAt: seq - 1 })).rejects.toMatchObject({ code: "RUN_HELD" });
  await kernel.resume(id, null, { idleAt: seq });
  await driving;
  expect(await kernel.get(id)).toMatchObject({ status: "pending", owner: null });
});

test("a newer run asks in spite of a pause, and its answer ends that pause but not a later one", async () => {
  const slow = new Latch();
  const flow = asking(["a"], (_account, input, attempt) => (input === "slow" ? slow.hold(attempt) : input && limit()));
  const kernel = new Place().kernel();
  async function driveLater(input: string | null) {
    const now = kernel.clock.now();
    await until(() => kernel.clock.now() > now + 50);
    const id = await kernel.start(flow, input);
    await kernel.drive(id, flow, { linger: () => 0 });
    return id;
  }
  const waiting = await driveLater("limited");
  const [first] = await kernel.pauses();
  expect(first.reason).toBe("Out of quota");

  const probing = driveLater("slow");
  await slow.reached(1);
  await driveLater("limited");
  slow.open();
  await probing;
  expect(await kernel.pauses()).toMatchObject([{ since: expect.toSatisfy((since) => since > first.since) }]);

  await driveLater(null);
  expect(await kernel.pauses()).toEqual([]);
  // The run that was waiting asks again as soon as it is replayed.
  await kernel.drive(waiting, flow, { linger: () => 0 });
  expect(await kernel.pauses()).toHaveLength(1);
});

test("a step that is told to ask again gives up its place meanwhile", async () => {
  const slot = { name: "api", limit: 1 };
  const body: Workflow["body"] = async ({ step }) => {
    const order: string[] = [];
    const admit = async () => (order.length === 0 ? { askAgain: free.then(() => {}) } : () => {});
    const held = step.run({ name: "held", slot, admit }, () => order.push("held"));
    const free = step.run({ name: "free", slot }, () => order.push("free"));
    await held;
    return order;
  };
  expect(await outputOf({ name: "flow", body })).toEqual(["free", "held"]);
});
