import { expect, test } from "vitest";
import {
  BlockedError,
  defineWorkflow,
  NonRetryableError,
  RunError,
  StepError,
  WorkflowError,
} from "../../src/sdk/index.ts";
import { AT_ONCE, alone, fail, feed, Latch, ONCE, reaches, refusal, served } from "./support.ts";

/** How often a step that always throws this is tried, and how its run ends. */
async function tries(error: unknown, retryPolicy = {}) {
  let attempts = 0;
  const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
    step.run({ name: "bad", retryPolicy: { ...AT_ONCE, ...retryPolicy } }, () => {
      attempts++;
      throw error;
    }),
  );
  const thrown = await refusal((await alone()).run(flow));
  return { attempts, thrown };
}

test("a step is tried three times, and its error reaches the caller with its code and stack", async () => {
  const error = Object.assign(new TypeError("no route"), { code: "ENETDOWN" });
  const { attempts, thrown } = await tries(error);
  expect(attempts).toBe(3);
  expect(thrown).toBeInstanceOf(RunError);
  expect(thrown).toMatchObject({ code: "ENETDOWN", message: "no route", failure: { name: "TypeError" } });
  expect(thrown.cause.stack).toBe(error.stack);
});

test.each([
  ["a NonRetryableError", new NonRetryableError("no"), {}, 1, "failed"],
  ["a BlockedError", new BlockedError("no"), {}, 1, "blocked"],
  ["an error that retryOn refuses", new Error("no"), { retryOn: () => false }, 1, "failed"],
  ["an error that retryOn chokes on", new Error("no"), { retryOn: () => fail() }, 1, "failed"],
  ["an error for which retryOn finds no delay", new Error("no"), { retryOn: () => Number(undefined) }, 3, "failed"],
  ["text, under a policy of five", "no", { maximumAttempts: 5 }, 5, "failed"],
])("a step that throws %s", async (_what, error, policy, attempts, status) => {
  expect(await tries(error, policy)).toMatchObject({ attempts, thrown: { status, message: "no" } });
});

test("an error whose details cannot be stored still fails its step", async () => {
  const details: any = { status: 500 };
  details.request = details;
  expect(await tries(new NonRetryableError("no", { code: "HTTP", details }))).toMatchObject({
    attempts: 1,
    thrown: { code: "HTTP", message: "no" },
  });
});

test("a note that cannot be stored fails the run, and leaves its feed whole", async () => {
  const flow = defineWorkflow({ name: "flow" }, ({ run }) => run.note("size", 1n as never));
  const pawl = await alone();
  const { code, runId } = await refusal(pawl.run(flow));
  expect(code).toBe("VALUE_INVALID");
  expect((await feed(pawl.get(runId))).map(({ seq }) => seq)).toEqual([1, 2]);
});

test("each attempt knows its number and the last failure, under one idempotency key", async () => {
  const seen: unknown[] = [];
  const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
    step.run({ name: "pay", retryPolicy: { maximumAttempts: 0, initialInterval: 80, backoffCoefficient: 1 } }, (at) => {
      seen.push([at.attempt, at.lastFailure?.message, at.idempotencyKey]);
      return at.attempt < 5 ? fail(new Error(`try ${at.attempt}`)) : "paid";
    }),
  );
  const run = await (await served(flow)).start(flow);
  expect(await run.result()).toBe("paid");
  expect(seen).toEqual([1, 2, 3, 4, 5].map((n) => [n, n === 1 ? undefined : `try ${n - 1}`, `${run.id}/pay`]));
});

test("a caught failure is the same live and on replay, and a resume does not reopen it", async () => {
  const caught: any[] = [];
  let calls = 0;
  const error = new WorkflowError("declined", { code: "CARD", hint: "Use another.", details: { last: 4242 } });
  const flow = defineWorkflow({ name: "flow" }, async ({ step, run }) => {
    await step.run({ name: "pay", retryPolicy: ONCE }, () => ++calls && fail(error)).catch((each) => caught.push(each));
    return step.run({ name: "tell", retryPolicy: ONCE }, () => (run.stops === 0 ? fail() : "told"));
  });
  const run = await (await served(flow)).start(flow);
  await refusal(run.result());
  await run.resume();
  expect([await run.result(), calls, caught.length]).toEqual(["told", 1, 2]);
  for (const each of caught) {
    expect(each).toBeInstanceOf(StepError);
    expect(each).toMatchObject({ step: "pay", code: "CARD", hint: "Use another.", details: { last: 4242 } });
  }
});

test("a resume finds the failed steps behind a wrapped error, and gives them all their attempts again", async () => {
  const attempts: number[] = [];
  const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
    Promise.any([
      step.run({ name: "a", retryPolicy: AT_ONCE }, ({ attempt }) => (attempts.push(attempt) < 6 ? fail() : "a")),
      step.run({ name: "b", retryPolicy: ONCE }, () => fail()),
    ]).catch((cause) => fail(new Error("neither", { cause }))),
  );
  const run = await (await served(flow)).start(flow);
  await expect(run.result()).rejects.toThrow("neither");
  await run.resume();
  expect(await run.result()).toBe("a");
  expect(attempts).toEqual([1, 2, 3, 4, 5, 6]);
});

test("a timeout aborts the attempt, counts as a failure, and does not wait for work that ignores it", async () => {
  const latch = new Latch();
  const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
    step.run({ name: "slow", timeout: "20ms", retryPolicy: { ...AT_ONCE, maximumAttempts: 2 } }, (attempt) =>
      attempt.attempt === 1 ? latch.hold(attempt) : new Promise(() => {}),
    ),
  );
  await expect((await alone()).run(flow)).rejects.toMatchObject({
    code: "TIMEOUT",
    message: "Step slow did not finish within 20ms",
  });
  expect(latch.aborts).toMatchObject([{ code: "TIMEOUT" }]);
});

test("an abort is no result: nothing is caught or recorded, and the attempt keeps its number", async () => {
  const latch = new Latch();
  const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
    step
      .run({ name: "slow", timeout: "1h", retryPolicy: ONCE }, (at) => latch.hold(at).then(() => at.attempt))
      .catch(() => "caught"),
  );
  const run = await (await served(flow)).start(flow);
  await latch.reached();
  await run.cancel();
  await expect(run.result()).rejects.toMatchObject({ code: "CANCELED", status: "canceled" });
  await run.resume();
  await latch.reached(2);
  latch.open();
  expect([await run.result(), latch.aborts.length]).toEqual([1, 1]);
  expect(await feed(run, "step.failed")).toEqual([]);
});

test("a blocked run can be resumed, and canceled", async () => {
  const flow = defineWorkflow({ name: "flow" }, ({ step, run }) =>
    step.run({ name: "log in" }, () =>
      run.stops === 0 ? fail(new BlockedError("no key", { hint: "Set it." })) : "in",
    ),
  );
  const pawl = await served(flow);
  const [kept, dropped] = [await pawl.start(flow), await pawl.start(flow)];
  await expect(kept.result()).rejects.toMatchObject({ status: "blocked", hint: "Set it." });
  await kept.resume();
  expect(await kept.result()).toBe("in");
  await reaches(dropped, "blocked");
  await dropped.cancel();
  expect(await dropped.status()).toBe("canceled");
});

test("a step that fails before it is awaited does not end the process", async () => {
  const flow = defineWorkflow({ name: "flow" }, async ({ step }) => {
    const early = step.run({ name: "bad", retryPolicy: ONCE }, () => fail());
    await step.sleep("meanwhile", 100);
    return early.catch(({ message }) => message);
  });
  expect(await (await alone()).run(flow)).toBe("broken");
});

test("a step inside a step is refused, and a run inside a step is not", async () => {
  const pawl = await alone();
  const nested = defineWorkflow({ name: "nested" }, ({ step }) =>
    step.run({ name: "outer" }, async () => {
      await new Promise(setImmediate);
      return step.run({ name: "inner" }, () => 1);
    }),
  );
  await expect(pawl.run(nested)).rejects.toMatchObject({ code: "STEP_NESTED" });
  const other = defineWorkflow({ name: "other" }, ({ step }) => step.run({ name: "inner" }, () => 1));
  const caller = defineWorkflow({ name: "caller" }, ({ step }) => step.run({ name: "outer" }, () => pawl.run(other)));
  expect(await pawl.run(caller)).toBe(1);
});
