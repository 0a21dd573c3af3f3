// What is kept of an error beyond its message.
import fc from "fast-check";
import { expect, test } from "vitest";
import { fromFailure, toFailure } from "../../src/kernel/index.ts";
import { defineWorkflow, NonRetryableError, StepError } from "../../src/sdk/index.ts";
import { openTest } from "../../src/sdk/testing.ts";
import { alone, fail, ONCE, range, reaches, refusal, served } from "./support.ts";

const refused = () => Object.assign(new Error("connect refused"), { code: "ECONNREFUSED", port: 81 });
const billing = () => Object.assign(new TypeError("fetch failed", { cause: refused() }), { status: 502 });

const failing = (thrown: () => unknown) =>
  defineWorkflow({ name: "failing" }, ({ step }) =>
    step.run({ name: "call", retryPolicy: ONCE }, () => fail(thrown())),
  );

test("a StepError has the cause and the fields of the original, live, on replay and from a child", async () => {
  const seen: any[] = [];
  const child = failing(billing);
  const flow = defineWorkflow({ name: "flow" }, async ({ step }) => {
    seen.push(await refusal(step.run({ name: "call", retryPolicy: ONCE }, () => fail(billing()))));
    seen.push(await refusal(step.runWorkflow(child)));
    await step.waitForSignal({ signal: "go" });
  });
  const run = await (await served(flow)).start(flow);
  await reaches(run, "waiting");
  await run.signal("go");
  await run.result();
  expect(seen).toHaveLength(4);
  for (const error of seen) {
    expect([error instanceof StepError, error.cause instanceof Error, error.status]).toEqual([true, true, 502]);
    expect(error.cause).toMatchObject({ message: "connect refused", code: "ECONNREFUSED", port: 81 });
  }
});

test("an AggregateError keeps its members, and says theirs if it has no message", async () => {
  const error = await refusal((await alone()).run(failing(() => new AggregateError([billing(), "plain"]))));
  expect(error.message).toBe("fetch failed; plain");
  expect(error.failure.errors).toMatchObject([{ cause: { fields: { port: 81 } } }, { message: "plain" }]);
  expect(error.cause.errors[0].cause.code).toBe("ECONNREFUSED");
});

test("one of Pawl's errors keeps its cause too", async () => {
  const error = await refusal((await alone()).run(failing(() => new NonRetryableError("No", { cause: refused() }))));
  expect([error.cause.message, error.failure.fields]).toEqual(["connect refused", undefined]);
});

test("a map's error keeps its own cause, and a resume still reopens every item that failed", async () => {
  let isBroken = true;
  const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
    step
      .map({ name: "each", retryPolicy: ONCE }, [1, 2], (item) => (isBroken ? fail(billing()) : item))
      .catch((cause) => fail(new Error(cause.cause.code, { cause }))),
  );
  const run = await (await served(flow)).start(flow);
  expect((await refusal(run.result())).failure).toMatchObject({ message: "ECONNREFUSED", cause: { cause: {} } });
  isBroken = false;
  await run.resume();
  expect(await run.result()).toEqual([1, 2]);
});

test("a missed deadline tells of the step that kept failing", async () => {
  const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
    step.run({ name: "call", retryPolicy: { initialInterval: "1h" } }, () => fail(billing())),
  );
  const { pawl, clock, close } = await openTest({ workflows: [flow] });
  const run = await pawl.start(flow, null, { deadlineAt: "1m" });
  await clock.advance("1m");
  const { code, message, cause } = await refusal(run.result()).finally(close);
  expect([code, cause.status]).toEqual(["DEADLINE_EXCEEDED", 502]);
  expect(message).toContain("Step call had failed with: fetch failed");
});

test("fields that are credentials, too long, cyclic or of a class are left out", () => {
  const loop: any = {};
  loop.loop = loop;
  const config = { url: "/pay", headers: { Authorization: "Bearer made-up", "x-api-key": "made-up" }, auth: {} };
  const more = {
    config,
    loop,
    body: "x".repeat(5000),
    socket: new Map(),
    code: 14,
    size: 1n,
    tried: [null],
    errors: [1],
  };
  expect(toFailure(Object.assign(new Error("No"), more)).fields).toEqual({
    ...{ config: { url: "/pay", headers: {} } },
    ...{ code: 14, size: "1", tried: [null], errors: [1] },
  });
});

test("a thrown object is described by its fields", () => {
  expect([{ status: 500 }, Object.create(null)].map((each) => toFailure(each).message)).toEqual([
    '{"status":500}',
    "{}",
  ]);
});

test("a cycle of causes and a huge aggregate make a small record", () => {
  const cyclic = new Error("again");
  cyclic.cause = cyclic;
  expect(toFailure(cyclic).cause).toBeUndefined();
  expect(toFailure(new AggregateError(range(10_000).map(refused), "many")).errors).toHaveLength(15);
});

test("whatever is thrown has a record that is JSON, and that can be made into an error again", () => {
  const anything = fc.anything({ withBigInt: true, withDate: true, withMap: true, withNullPrototype: true });
  const check = (value: unknown, cause: unknown) => {
    for (const thrown of [value, Object.assign(new Error("No", { cause }), { value })]) {
      const failure = JSON.parse(JSON.stringify(toFailure(thrown)));
      expect(fromFailure(failure)).toMatchObject({ name: failure.name, message: expect.any(String) });
    }
  };
  fc.assert(fc.property(anything, anything, check), { seed: 1, numRuns: 300 });
});
