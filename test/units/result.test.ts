import fc from "fast-check";
import { expect, test } from "vitest";
import { toResult } from "../../src/engines/result.ts";

const nested = (depth: number) => "[".repeat(depth) + "]".repeat(depth);

test.each([
  ["", {}, null],
  ["\r\n\n", {}, null],
  [" a\n\nb \r\n", {}, " a\n\nb "],
  ["[1]\n", {}, "[1]"],
  ['"a"\n', { output: { type: "string" } }, '"a"'],
  ["\n", { output: { type: "string" } }, ""],
  ["\uFEFF 0\r\n", { output: { type: "integer" } }, 0],
  ['["\\" 1234567890123456789"]', { output: true }, ['" 1234567890123456789']],
  [
    "[9007199254740992, 1000000000000000000000, 0.12345678901234567891]",
    { output: true },
    [2 ** 53, 1e21, 0.12345678901234568],
  ],
  ["false", { output: true }, false],
  ["a b\r\n\n c\n", { lines: true }, ["a b", " c"]],
  ["", { lines: true }, []],
  [nested(64), { output: true }, JSON.parse(nested(64))],
])("%j as %j is a result", (text, shape, value) => {
  expect(toResult(text, shape)).toEqual({ ok: true, value });
});

test.each([
  ["", { output: true }, "parse_error"],
  ["{}\n{}", { output: true }, "parse_error"],
  ["Done: {}", { output: { type: "object" } }, "parse_error"],
  ['{"id":1234567890123456789}', { output: true }, "parse_error"],
  ['["\\\\", -9007199254740993]', { output: true }, "parse_error"],
  ["[1e999]", { output: true }, "parse_error"],
  [nested(65), { output: true }, "parse_error"],
  ["[1]", { output: { items: { type: "string" } } }, "validation_error"],
  ["maybe", { output: { type: "string", enum: ["yes", "no"] } }, "validation_error"],
  ["a\nb", { lines: true, output: { maxItems: 1 } }, "validation_error"],
])("%j as %j is a %s", (text, shape, reason) => {
  expect(toResult(text, shape)).toMatchObject({ ok: false, reason });
});

test("the limits hold against nesting that would overflow the stack, and count bytes", () => {
  expect(toResult(nested(200_000), { output: true })).toMatchObject({ reason: "parse_error" });
  expect(toResult("é".repeat(2 ** 25 + 1), {})).toMatchObject({ reason: "result_too_large" });
});

test("any JSON value comes back as it was printed", () => {
  const property = fc.property(fc.json(), (text) => {
    expect(toResult(`${text}\n`, { output: true })).toEqual({ ok: true, value: JSON.parse(text) });
  });
  fc.assert(property, { seed: 1 });
});
