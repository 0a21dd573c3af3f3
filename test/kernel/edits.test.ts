// Code that is changed while runs of it are in flight.
import { describe, expect, test } from "vitest";
import type { StepKind } from "../../src/kernel/state/events.ts";
import { fitsKind, History } from "../../src/kernel/state/history.ts";
import { defineWorkflow, type RunApi, type StepApi, type WorkflowContext } from "../../src/sdk/index.ts";
import { until } from "../support/pawl.ts";
import { fail, feed, ONCE, Place, reaches, refusal } from "./support.ts";

type Body = (context: WorkflowContext<unknown>) => unknown;

/** Runs the old code until the run has this status, and then serves the run with the new code. */
async function edited(before: Body, after: Body, status = "waiting") {
  const place = new Place();
  const old = await place.serve([defineWorkflow({ name: "flow" }, before)]);
  const { id } = await old.start({ name: "flow" });
  await old.signal(id, "early", "sent");
  await reaches(old.get(id), status);
  await old.serving.stop();
  const pawl = await place.serve([defineWorkflow({ name: "flow" }, after)]);
  return { place, pawl, run: pawl.get(id) };
}

const child = defineWorkflow({ name: "child" }, () => 1);

const KINDS: Record<string, (step: StepApi) => Promise<unknown>> = {
  run: (step) => step.run({ name: "it" }, () => 1),
  transaction: (step) => step.transaction("it", () => 1),
  sendSignal: (step) => step.sendSignal({ name: "it", signal: "unheard" }),
  sleep: (step) => step.sleep("it", 0),
  waitForSignal: (step) => step.waitForSignal({ name: "it", signal: "early" }),
  runWorkflow: (step) => step.runWorkflow(child, null, { name: "it" }),
};

const using =
  (kind: string): Body =>
  ({ step }) =>
    KINDS[kind](step).then(() => step.waitForSignal({ signal: "go" }));

const PAIRS = Object.keys(KINDS).flatMap((before) => Object.keys(KINDS).map((after) => [before, after]));

test.each(PAIRS)("a name that step.%s recorded, replayed by step.%s", async (before, after) => {
  const { run } = await edited(using(before), using(after));
  await run.signal("go", "went");
  const message = `Step it was recorded by step.${before}, and the code now calls step.${after}`;
  expect(await run.result().catch((error) => error)).toMatchObject(
    before === after ? { data: "went" } : { code: "REPLAY_DIVERGED", message },
  );
});

test("a wait that is under way cannot become another kind of step", async () => {
  const { run } = await edited(({ step }) => step.sleep("it", "1h"), using("run"));
  await run.signal("go");
  expect((await refusal(run.result())).code).toBe("REPLAY_DIVERGED");
});

test("a step that failed the run may become another kind before the resume", async () => {
  const before: Body = ({ step }) => step.run({ name: "it", retryPolicy: ONCE }, () => fail());
  const { run } = await edited(before, using("runWorkflow"), "failed");
  await run.resume();
  await reaches(run, "waiting");
  await run.signal("go", "went");
  expect(await run.result()).toEqual({ data: "went" });
});

test("a child that failed the run may become a plain step before the resume", async () => {
  const broken = defineWorkflow({ name: "broken" }, () => fail());
  const { run } = await edited(({ step }) => step.runWorkflow(broken, null, { name: "it" }), using("run"), "failed");
  await run.resume();
  await reaches(run, "waiting");
  await run.signal("go", "went");
  expect(await run.result()).toEqual({ data: "went" });
});

describe("run.patched", () => {
  /** Waits before and after the place of the change, so that a test can leave a run on either side of it. */
  const order =
    (done: string[], change?: (context: WorkflowContext<unknown>) => Promise<unknown>): Body =>
    async (context) => {
      const { step } = context;
      await step.waitForSignal({ signal: "before" });
      await change?.(context);
      await step.run({ name: "work" }, () => done.push("charge"));
      await step.waitForSignal({ signal: "after" });
    };
  const checking = (done: string[]) =>
    order(done, async ({ run, step }) => run.patched("check") && step.run({ name: "work" }, () => done.push("check")));

  test("is true for a run that had not reached the change, and stays so on replay", async () => {
    const done: string[] = [];
    const { run } = await edited(order(done), checking(done));
    await run.signal("before");
    await until(async () => done.length === 2 && (await run.status()) === "waiting");
    await run.signal("after");
    await run.result();
    expect(done).toEqual(["check", "charge"]);
    expect(await feed(run, "patch")).toMatchObject([{ name: "check", data: { applies: true } }]);
  });

  test("is false for a run that had gone past it", async () => {
    const done: string[] = [];
    const place = new Place();
    const old = await place.serve([defineWorkflow({ name: "flow" }, order(done))]);
    const run = await old.start({ name: "flow" });
    await run.signal("before");
    await until(async () => done.length === 1 && (await run.status()) === "waiting");
    await old.serving.stop();
    await place.serve([defineWorkflow({ name: "flow" }, checking(done))]);
    await run.signal("after");
    await run.result();
    expect(done).toEqual(["charge"]);
    expect(await feed(run, "patch")).toMatchObject([{ data: { applies: false } }]);
  });

  test("gives one answer for the whole of a loop", async () => {
    const loop =
      (ask: (run: RunApi) => unknown): Body =>
      async ({ run, step }) => {
        const answers = [];
        for (const signal of ["early", "go", "go"]) {
          answers.push(ask(run));
          await step.waitForSignal({ signal });
        }
        return answers;
      };
    const { run } = await edited(
      loop(() => null),
      loop((run) => run.patched("change")),
    );
    for (const _each of [1, 2]) await reaches(run, "waiting").then(() => run.signal("go"));
    expect(await run.result()).toEqual([false, false, false]);
  });

  test("is stored before a step on the new side begins", async () => {
    const place = new Place();
    const flow = defineWorkflow({ name: "flow" }, ({ run, step }) => {
      run.patched("change");
      return step.run(
        { name: "look" },
        async () => (await place.sql("SELECT 1 FROM @events WHERE type = 'patch'")).length,
      );
    });
    expect(await (await place.open()).run(flow)).toBe(1);
  });
});

test("a record that does not state its kind, as none did in 0.1.0, fits the kinds whose events look alike", () => {
  const history = new History();
  history.apply({ type: "step.completed", name: "it", data: { attempt: 1 }, seq: 2, at: 0 });
  const record = history.takeStep("it");
  const fitting = Object.keys(KINDS).filter((kind) => fitsKind(record, kind as StepKind));
  expect(fitting).toEqual(["run", "transaction", "sendSignal"]);
});
