import * as fs from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readColumns, writeColumns } from "../../src/library/columns.ts";
import { library } from "./support.ts";

const value = fc.oneof(fc.int8Array(), fc.uint16Array(), fc.float32Array(), fc.float64Array(), fc.array(fc.string()));
const record = fc.dictionary(fc.constantFrom(..."abcdef"), value, { noNullPrototype: true });

test("a record is read back as it was written", () => {
  const path = library().path("columns");
  const property = fc.property(record, (written) => {
    writeColumns(path, "key", written);
    expect(readColumns(path, "key")).toEqual(written);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test("typed arrays are used in place, in the one buffer of the file", () => {
  const path = library().path("columns");
  writeColumns(path, "key", { odd: new Int8Array(3), wide: new Float64Array(2) });
  const { odd, wide } = readColumns<any>(path, "key");
  expect(odd.buffer).toBe(wide.buffer);
});

test("another key, a changed byte and a cut are each refused", () => {
  const path = library().path("columns");
  const property = fc.property(record, fc.nat(), (written, place) => {
    writeColumns(path, "key", written);
    expect(() => readColumns(path, "other")).toThrow("checksum");
    const whole = fs.readFileSync(path);
    const at = place % whole.length;
    for (const damaged of [whole.with(at, whole[at] ^ 1), whole.subarray(0, at)]) {
      fs.writeFileSync(path, damaged);
      expect(() => readColumns(path, "key")).toThrow("checksum");
    }
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});
