import { createHash } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import type { Workflow } from "../../src/kernel/index.ts";
import { MAX_PART_LENGTH, splitIntoParts } from "../../src/kernel/state/parts.ts";
import { Values } from "../../src/kernel/state/values.ts";
import { defineWorkflow } from "../../src/sdk/index.ts";
import { Place, range, refusal } from "./support.ts";

const NOISE = createHash("shake256", { outputLength: 750_000 }).update("seed").digest("base64");
const ROWS = range(30_000).map((id) => ({ id, name: `customer ${id}` }));

const STORED = "SELECT sum(length(body)) AS size FROM @blobs";
const measure = defineWorkflow({ name: "measure" }, ({ input }) => JSON.stringify(input).length);

test.each([
  ["text", NOISE],
  ["list", ROWS],
])("one large %s inside the inputs of many children is stored about once", async (_what, shared) => {
  const place = new Place();
  const inputs = range(30).map((item) => ({ before: "x".repeat(item), shared, item }));
  const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
    Promise.all(inputs.map((input) => step.runWorkflow(measure, input, { queue: "default" }))),
  );
  const pawl = await place.serve([measure]);
  const sizes = inputs.map((input) => JSON.stringify(input).length);
  expect(await pawl.run(flow)).toEqual(sizes);
  expect(Number((await place.sql(STORED))[0].size)).toBeLessThan(4 * sizes[0]);
});

test("a part stays for as long as any run uses it", async () => {
  const place = new Place();
  const kernel = place.kernel();
  const ids = [await kernel.start(measure, ["a", NOISE]), await kernel.start(measure, ["é", NOISE])];
  for (const id of ids) await kernel.cancel(id);
  await kernel.remove([ids[0]]);
  expect(await kernel.value(ids[1], 1)).toEqual(["é", NOISE]);
  expect(await kernel.valueBytes(ids[1], 1)).toBe(Buffer.byteLength(JSON.stringify(["é", NOISE])));
  await kernel.remove([ids[1]]);
  expect(await place.sql("SELECT hash FROM @blobs")).toEqual([]);
});

test.each(["UPDATE @blobs SET body = 'x'", "DELETE FROM @blobs"])("a part is checked: %s", async (harm) => {
  const place = new Place();
  const kernel = place.kernel();
  const id = await kernel.start(measure, NOISE);
  await place.sql(`${harm} WHERE hash = (SELECT min(hash) FROM @blobs)`);
  expect((await refusal(kernel.value(id, 1))).code).toBe("STORE_DAMAGED");
});

test("parts join to the text, are bounded, and never divide a character", () => {
  const run = fc.tuple(fc.string({ unit: "binary", minLength: 1 }), fc.nat(20_000));
  const check = (runs: [string, number][]) => {
    const text = runs.map(([each, count]) => each.repeat(count)).join("");
    const parts = splitIntoParts(text);
    expect(parts.join("") === text).toBe(true);
    expect(parts.filter((part) => part.length > MAX_PART_LENGTH + 1 || /\p{Cs}/u.test(part))).toEqual([]);
  };
  fc.assert(fc.property(fc.array(run, { maxLength: 4 }), check), { seed: 1, numRuns: 60 });
});

const LONG_LIST = [
  1,
  `é😀\n${NOISE}`,
  undefined,
  { a: NOISE.repeat(2), b: [null] },
  ...range(2000).map((id) => NOISE.slice(id, id + 999)),
  "",
];
const LONG_JSON = JSON.stringify(LONG_LIST);

test("a long list is stored as its JSON, whether it is an output, a child's or a note, and is read in pieces", async () => {
  const place = new Place();
  const child = { name: "child", body: () => LONG_LIST };
  const body: Workflow["body"] = async ({ step, run }) => {
    const list = (await step.runWorkflow(child, null)) as unknown[];
    run.note("all", null, list);
    list.push("after the note");
    return list.slice(0, -1);
  };
  const [kernel, flow] = [place.kernel(), { name: "flow", body }];
  const id = await kernel.start(flow, null);
  const stopped = kernel.stopped(id);
  await kernel.drive(id, flow);
  expect((await stopped).value === LONG_JSON).toBe(true);
  const { seq: last } = await kernel.get(id);
  for (const seq of [last - 1, last]) {
    const pieces: string[] = [];
    for await (const piece of kernel.valuePieces(id, seq)) pieces.push(piece);
    expect([pieces.length > 1, pieces.join("") === LONG_JSON]).toEqual([true, true]);
    expect(await kernel.valueBytes(id, seq)).toBe(Buffer.byteLength(LONG_JSON));
  }
  expect((await kernel.valuePieces(id, 1).next()).value).toBe("null");
});

test("a long list that holds itself, or what JSON would change, is refused", () => {
  const circle: unknown[] = [...LONG_LIST];
  circle.push(circle);
  for (const list of [circle, [...LONG_LIST, new Date()]])
    expect(() => new Values(JSON).encodeLazily(list, "It")).toThrow("It cannot be stored");
});
