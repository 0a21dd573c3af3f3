import { expect, test } from "vitest";
import { sha256 } from "../../src/base/json.ts";
import { defineWorkflow, open } from "../../src/sdk/index.ts";
import { until } from "../support/pawl.ts";
import { alone, fail, feed, Latch, ONCE, Place, range, reaches, refusal, served } from "./support.ts";

const echo = defineWorkflow({ name: "echo" }, ({ input }) => input);

test("starts with one key give one run, from however many processes at once", async () => {
  const place = new Place();
  let calls = 0;
  const flow = defineWorkflow({ name: "flow" }, ({ step }) => step.run({ name: "once" }, () => ++calls));
  const pawls = await Promise.all(range(3).map(() => place.serve([flow])));
  for (const key of range(10)) {
    const options = { idempotencyKey: `order ${key}` };
    const runs = await Promise.all([...pawls, ...pawls].map((pawl) => pawl.start(flow, null, options)));
    expect(new Set(runs.map(({ id }) => id)).size).toBe(1);
    expect(await Promise.all(pawls.map((pawl) => pawl.run(flow, null, options)))).toEqual([key + 1, key + 1, key + 1]);
  }
  expect(await pawls[0].run(echo, "another workflow", { idempotencyKey: "order 0" })).toBe("another workflow");
});

test("a key that names a run of another version does not replay it with this code", async () => {
  const place = new Place();
  const [one, two] = ["1", "2"].map((version) => defineWorkflow({ name: "flow", version }, () => version));
  const pawl = await place.open();
  await pawl.start(one, null, { idempotencyKey: "key" });
  await expect(pawl.run(two, null, { idempotencyKey: "key" })).rejects.toMatchObject({ code: "WORKFLOW_UNKNOWN" });
  expect(await (await place.open([one])).run(two, null, { idempotencyKey: "key" })).toBe("1");
});

test("what `prepare` makes is stored in place of the input, with its texts", async () => {
  const prepare = async (text: string) => ({ input: sha256(text), blobs: [text] });
  const flow = { ...defineWorkflow({ name: "flow" }, ({ input, run }) => run.blob(input as string)), prepare };
  expect(await (await alone()).run(flow, "a long plan")).toBe("a long plan");
});

test("a run does not start before availableAt", async () => {
  const flow = defineWorkflow({ name: "flow" }, ({ run }) => +run.startedAt);
  const pawl = await served(flow);
  const tomorrow = await pawl.start(flow, null, { availableAt: "1d" });
  const availableAt = new Date(Date.now() + 150);
  const starts = [(await pawl.start(flow, null, { availableAt })).result(), pawl.run(flow, null, { availableAt })];
  for (const startedAt of await Promise.all(starts)) expect(startedAt).toBeGreaterThanOrEqual(+availableAt);
  expect(await tomorrow.status()).toBe("pending");
});

const hang = ({ signal }: { signal: AbortSignal }) => new Latch().hold({ signal });

test.each<[string, (step: any) => unknown, object?]>([
  ["in a step", (step) => step.run({ name: "slow" }, hang)],
  ["parked", (step) => step.waitForSignal({ signal: "never" })],
  ["in a child", (step) => step.runWorkflow({ name: "unserved" })],
  ["not yet available", () => "too early", { availableAt: "1d" }],
  [
    "failing, and held up by a step",
    (step) =>
      Promise.all([step.run({ name: "slow" }, hang), step.run({ name: "bad", retryPolicy: ONCE }, () => fail())]),
  ],
])("a run that is %s at its deadline fails", async (_what, use, options) => {
  const place = new Place();
  const flow = defineWorkflow({ name: "flow" }, ({ step }) => use(step));
  const run = await (await place.serve([flow])).start(flow, null, { deadlineAt: 200, ...options });
  await expect(run.result()).rejects.toMatchObject({ code: "DEADLINE_EXCEEDED" });
  expect(await place.sql("SELECT id FROM @runs WHERE status NOT IN ('failed', 'canceled')")).toEqual([]);
});

test("a resume lifts a deadline that has passed, and keeps one that has not", async () => {
  const place = new Place();
  const flow = defineWorkflow({ name: "flow" }, ({ input, run }) => (input && run.stops === 0 ? fail() : "done"));
  const pawl = await place.serve([flow]);
  const runs = [
    await pawl.start(flow, false, { deadlineAt: new Date(0) }),
    await pawl.start(flow, true, { deadlineAt: "1d" }),
  ];
  for (const run of runs) {
    await refusal(run.result());
    await run.resume();
    expect(await run.result()).toBe("done");
  }
  expect(await place.sql("SELECT id FROM @runs WHERE deadline_at IS NOT NULL")).toEqual([{ id: runs[1].id }]);
});

test("a cancel from another process aborts the step in flight", async () => {
  const place = new Place();
  const latch = new Latch();
  const flow = defineWorkflow({ name: "flow" }, ({ step }) => step.run({ name: "slow" }, latch.hold));
  const result = refusal((await place.open()).run(flow));
  await latch.reached();
  const other = await place.open();
  const run = other.get((await other.list())[0].id);
  await expect(run.resume()).rejects.toMatchObject({ code: "RUN_HELD" });
  await run.cancel();
  expect(await result).toMatchObject({ status: "canceled" });
  await until(() => latch.aborts.length);
});

test("cancel and resume leave a completed run as it is", async () => {
  const run = await (await served(echo)).start(echo, "kept");
  await run.result();
  await run.cancel();
  await run.resume();
  expect((await feed(run)).map(({ type }) => type)).toEqual(["run.created", "run.completed"]);
});

test("events follows a run from another process to its end, with no gap or repeat", async () => {
  const place = new Place();
  const flow = defineWorkflow({ name: "flow" }, async ({ step }) => {
    await step.run({ name: "first", label: "the first" }, () => 1);
    await step.waitForSignal({ signal: "go" });
    return "end";
  });
  await place.serve([flow]);
  const run = await (await place.open()).start(flow, "in");
  const seen = [];
  for await (const event of run.events()) {
    seen.push(event);
    if (event.type === "step.waiting") await run.signal("go", 2);
  }
  expect(seen.map(({ seq }) => seq - 1)).toEqual(range(seen.length));
  expect(seen.filter(({ type }) => type !== "step.started")).toMatchObject([
    { type: "run.created", value: "in", at: expect.any(Date) },
    { type: "step.completed", name: "first", data: { label: "the first" }, value: 1 },
    { type: "step.waiting", name: "go" },
    { type: "signal", name: "go", value: 2 },
    { type: "step.completed", name: "go", value: 2 },
    { type: "run.completed", value: "end" },
  ]);
  const rest = [];
  for await (const event of run.events({ after: seen.length - 1 })) rest.push(event);
  expect(rest).toEqual(seen.slice(-1));
});

test("giving up on a result leaves the run alone, and closing ends the wait", async () => {
  const pawl = await alone();
  const run = await pawl.start(echo);
  await expect(run.result({ timeout: 10 })).rejects.toMatchObject({ code: "TIMEOUT" });
  await expect(run.result({ signal: AbortSignal.timeout(10) })).rejects.toMatchObject({ name: "TimeoutError" });
  expect(await run.status()).toBe("pending");
  const waiting = refusal(run.result());
  await pawl.close();
  for (const error of [waiting, refusal(run.result()), refusal(pawl.start(echo))])
    expect(await error).toMatchObject({ code: "STORE_CLOSED" });
});

test("list filters by workflow and status, newest first", async () => {
  const pawl = await alone();
  const older = await pawl.start(echo);
  const [{ createdAt }] = await pawl.list();
  await until(() => Date.now() > +createdAt + 20);
  const newer = await pawl.start({ name: "other", version: "2" }, null, { queue: "slow" });
  await older.cancel();
  expect(await pawl.list()).toMatchObject([{ id: newer.id, version: "2", queue: "slow" }, { id: older.id }]);
  expect(await pawl.list({ limit: 1 })).toMatchObject([{ id: newer.id }]);
  expect(await pawl.list({ workflow: "echo" })).toMatchObject([{ id: older.id }]);
  expect(await pawl.list({ status: "pending" })).toMatchObject([{ id: newer.id }]);
});

test.each(["unknown", "nul\0", undefined, {}])("the id %j names no run, and spoils no write beside it", async (id) => {
  const pawl = await alone();
  const [run, none] = [await pawl.start(echo), pawl.get(id as string)];
  const asks = [none.signal("go"), none.cancel(), none.resume(), none.status(), none.result(), feed(none)];
  const [errors] = await Promise.all([Promise.all(asks.map(refusal)), run.cancel()]);
  expect(errors.map(({ code }) => code)).toEqual(asks.map(() => "RUN_NOT_FOUND"));
  await reaches(run, "canceled");
});

test.each<[string, (pawl: any, place: Place) => unknown]>([
  ['no option "idempotency_key"', (pawl) => pawl.start(echo, 1, { idempotency_key: "a" })],
  ["priority must be a whole number", (pawl) => pawl.start(echo, 1, { priority: 0.5 })],
  ["queue's name must be text", (pawl) => pawl.start(echo, 1, { queue: "a\nb" })],
  ["needs a workflow", (pawl) => pawl.run({ name: "echo" })],
  ["concurrency must be a whole number", (pawl) => pawl.worker({ concurrency: 0 })],
  ["leaseMs must be", (pawl) => pawl.worker({ leaseMs: 1 })],
  ["queues must be a list", (pawl) => pawl.worker({ queues: "default" })],
  ["workflow's name must be text", () => defineWorkflow({ name: "" }, fail)],
  ["not a Standard Schema", () => defineWorkflow({ name: "a", schema: { type: "object" } as never }, fail)],
  ["Two workflows have the name echo", (_pawl, place) => place.open([echo, { ...echo }])],
  ["cannot be a table prefix", (_pawl, place) => place.open([], { tablePrefix: "a; DROP" })],
  ["cannot use what was given", () => open({ database: "mysql://127.0.0.1/app" })],
])("bad input is refused: %s", async (message, use) => {
  const place = new Place();
  const pawl = await place.open();
  const error = await refusal((async () => use(pawl, place))());
  expect(error).toMatchObject({ code: "OPTION_INVALID", message: expect.stringContaining(message) });
  expect(await pawl.list()).toEqual([]);
});
