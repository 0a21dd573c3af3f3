import { deserialize, serialize } from "node:v8";
import { expect, test } from "vitest";
import { defineWorkflow } from "../../src/sdk/index.ts";
import { alone, fail, Place, reaches, refusal } from "./support.ts";

/** Carries its input through a step, a signal, a child and a replay. */
const inner = defineWorkflow({ name: "inner" }, ({ input }) => input);
const echo = defineWorkflow({ name: "echo" }, async ({ input, step }) => [
  await step.run({ name: "step" }, () => input),
  await step.runWorkflow(inner, input),
  (await step.waitForSignal({ signal: "go" }))?.data,
]);

async function echoed(value: unknown, options = {}) {
  const pawl = await new Place().open([echo], options);
  pawl.worker();
  const run = await pawl.start(echo, value);
  await reaches(run, "waiting");
  await run.signal("go", value);
  return run.result();
}

const binary = (encoding: BufferEncoding) => ({
  stringify: (value: unknown) => serialize(value).toString(encoding),
  parse: (text: string) => deserialize(Buffer.from(text, encoding)),
});

test("plain data comes back exactly", async () => {
  const value = [0, false, "", null, [], {}, 2 ** 53, 1e-7, "nul\0 \ud800 😀 \\u0000 ' \" $1 pawl_runs", { "a\0": 1 }];
  expect(await echoed(value)).toEqual([value, value, value]);
});

test("a large value comes back exactly", async () => {
  const value = "é😀\\\n".repeat(400_000);
  expect((await echoed(value)).map((each) => each === value)).toEqual([true, true, true]);
});

test("a key whose value is undefined may go missing, and a row needs no prototype", async () => {
  const value = Object.assign(Object.create(null), { a: 1, b: undefined });
  expect(await echoed(value)).toStrictEqual([{ a: 1 }, { a: 1 }, { a: 1 }]);
});

test("a step may return a list of calls that return nothing", async () => {
  const sent: string[] = [];
  const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
    step.run({ name: "notify" }, () => Promise.all(["a", "b"].map(async (to) => void sent.push(to)))),
  );
  expect([await (await alone()).run(flow), sent]).toEqual([
    [null, null],
    ["a", "b"],
  ]);
});

test("a serializer keeps what JSON cannot", async () => {
  const value: any = { at: new Date(5), big: 2n ** 70n, map: new Map([[1, new Set([2])]]), list: [undefined] };
  value.self = value;
  expect(await echoed(value, { serializer: binary("base64") })).toEqual([value, value, value]);
});

test("a serializer's text is refused if a database would cut or change it", async () => {
  const pawl = await alone({ serializer: binary("latin1") });
  await expect(pawl.start(echo, "a\0b")).rejects.toMatchObject({ code: "VALUE_INVALID" });
});

test("a value past the limit is refused before the database sees it", async () => {
  const { code, message } = await refusal((await alone()).start(echo, "語".repeat(70 * 2 ** 20)));
  expect([code, message]).toEqual(["VALUE_INVALID", expect.stringContaining("larger than the limit of 200 MiB")]);
});

const circle: any = {};
circle.self = circle;

test.each([
  [{ rows: [{ at: new Date(0) }] }, "value.rows[0].at is of the type Date"],
  [new Map([[1, 2]]), "value is of the type Map"],
  [new (class Point {})(), "value is of the type Point"],
  [{ ratio: Number.NaN }, "value.ratio is NaN"],
  [[undefined, new Date(0)], "value[1] is of the type Date"],
  [() => 1, "value is of the type Function"],
  [{ size: 1n }, "BigInt"],
  [circle, "circular"],
])("a result that would be damaged fails its step with no retry: %#", async (value, why) => {
  let calls = 0;
  const flow = defineWorkflow({ name: "flow" }, ({ step }) => step.run({ name: "read" }, () => ++calls && value));
  const { code, message } = await refusal((await alone()).run(flow));
  expect([code, calls]).toEqual(["VALUE_INVALID", 1]);
  expect(message).toContain("The result of step read");
  expect(message).toContain(why);
});

test("an input, an output and a signal that would be damaged are refused too", async () => {
  const pawl = await alone();
  const dated = defineWorkflow({ name: "dated" }, () => new Date());
  await expect(pawl.start(echo, new Date())).rejects.toThrow("The input of echo cannot be stored");
  await expect(pawl.run(dated)).rejects.toThrow("The output of dated cannot be stored");
  await expect((await pawl.start(echo)).signal("go", new Date())).rejects.toThrow("The signal go cannot be stored");
});

test("a large value is stored once, and one that has gone missing is not taken for nothing", async () => {
  const place = new Place();
  const flow = defineWorkflow({ name: "flow" }, async ({ input, step, run }) => {
    const copy = await step.run({ name: "copy" }, () => input);
    return run.stops === 0 ? fail() : copy;
  });
  const pawl = await place.open();
  const run = pawl.get((await refusal(pawl.run(flow, "x".repeat(5000)))).runId);
  await run.resume();
  expect(await run.result()).toHaveLength(5000);
  expect(await place.sql("DELETE FROM @blobs RETURNING hash")).toHaveLength(1);
  await expect(run.result()).rejects.toMatchObject({ code: "STORE_DAMAGED" });
});

test("a run with a missing value is blocked, and the runs that were claimed with it go on", async () => {
  const place = new Place();
  const pawl = await place.open([inner]);
  const [damaged, sound] = [await pawl.start(inner, "x".repeat(5000)), await pawl.start(inner, "small")];
  await place.sql("DELETE FROM @blobs");
  pawl.worker({ leaseMs: 3_600_000 });
  expect(await sound.result()).toBe("small");
  await expect(damaged.result()).rejects.toMatchObject({ code: "STORE_DAMAGED", status: "blocked" });
});

test.each([
  "DELETE FROM @events WHERE name = 'paid'",
  "DELETE FROM @events WHERE type = 'run.resumed'",
  `UPDATE @events SET value = '"alphb"' WHERE name = 'paid'`,
  "UPDATE @events SET name = 'pais' WHERE name = 'paid'",
  "UPDATE @blobs SET body = replace(body, 'x', 'y')",
])("after %s, nothing runs again and no other result is given", async (damage) => {
  const place = new Place();
  let paid = 0;
  const flow = defineWorkflow({ name: "flow" }, async ({ step, run }) => {
    const result = await step.run({ name: "paid" }, () => `alpha${paid++ || ""}`);
    return run.stops === 0 ? fail() : result;
  });
  const pawl = await place.open([flow]);
  const { runId } = await refusal(pawl.run(flow, "x".repeat(5000)));
  await place.kernel().resume(runId);
  await place.sql(damage);
  pawl.worker();
  await expect(pawl.get(runId).result()).rejects.toMatchObject({ code: "STORE_DAMAGED", status: "blocked" });
  expect(paid).toBe(1);
});

test.each(["UPDATE @runs SET labels = '{'", "DELETE FROM @events WHERE type = 'run.completed'"])(
  "after %s, a completed run gives no result",
  async (damage) => {
    const place = new Place();
    const pawl = await place.serve([inner]);
    const run = await pawl.start(inner, "small");
    await run.result();
    await place.sql(damage);
    await expect(pawl.get(run.id).result()).rejects.toMatchObject({ code: "STORE_DAMAGED" });
  },
);

test("a run whose row is damaged does not hold up its queue", async () => {
  const place = new Place();
  const pawl = await place.open([inner]);
  const [damaged, sound] = [await pawl.start(inner, "first"), await pawl.start(inner, "second")];
  await place.sql(`UPDATE @runs SET labels = '{' WHERE id = '${damaged.id}'`);
  pawl.worker();
  expect(await sound.result()).toBe("second");
  expect(await pawl.list({ status: "blocked" })).toMatchObject([{ id: damaged.id }]);
});
