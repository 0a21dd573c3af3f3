import { createHash } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { LONGEST_PART, splitIntoParts } from "../../src/kernel/state/parts.ts";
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
    expect(parts.filter((part) => part.length > LONGEST_PART + 1 || /\p{Cs}/u.test(part))).toEqual([]);
  };
  fc.assert(fc.property(fc.array(run, { maxLength: 4 }), check), { seed: 1, numRuns: 60 });
});
