import { expect, test } from "vitest";
import { schemaErrors } from "../../src/base/schema.ts";

test("each miss is named with its path", () => {
  const schema = {
    type: "object",
    required: ["id"],
    properties: { "a/b": { type: "array", items: { type: "integer" } } },
    additionalProperties: false,
  };
  expect(schemaErrors(schema, { "a/b": [1, "2"], x: 1 })).toEqual([
    '$: does not have required property "id"',
    '$.a/b[1]: expected "integer", found string',
    "$.x: is not allowed",
  ]);
});

test.each<[string, any, any, any]>([
  ["$defs", { $defs: { n: { type: "number" } }, items: { $ref: "#/$defs/n" } }, [1], ["1"]],
  ["$anchor", { $defs: { n: { $anchor: "n", type: "number" } }, items: { $ref: "#n" } }, [1], ["1"]],
  [
    "$dynamicRef",
    {
      $id: "https://example.com/strings",
      $ref: "list",
      $defs: {
        item: { $dynamicAnchor: "item", type: "string" },
        list: { $id: "list", items: { $dynamicRef: "#item" }, $defs: { item: { $dynamicAnchor: "item" } } },
      },
    },
    ["a"],
    [1],
  ],
  ["prefixItems", { prefixItems: [{ type: "string" }], items: false }, ["a"], ["a", 1]],
  ["unevaluatedProperties", { allOf: [{ properties: { a: true } }], unevaluatedProperties: false }, { a: 1 }, { b: 1 }],
  ["dependentRequired", { dependentRequired: { a: ["b"] } }, { a: 1, b: 1 }, { a: 1 }],
  ["format", { format: "date" }, "2024-02-29", "2023-02-29"],
  ["multipleOf", { multipleOf: 0.01 }, 19.99, 19.995],
  ["inherited names", { required: ["constructor"] }, { constructor: 1 }, {}],
  ["odd keys", { additionalProperties: { type: "number" } }, { "%\ud800": 1 }, { "%\ud800": "" }],
])("%s is enforced", (_name, schema, good, bad) => {
  expect(schemaErrors(schema, good)).toEqual([]);
  expect(schemaErrors(schema, bad)).toHaveLength(1);
});

test("booleans are schemas", () => {
  expect([schemaErrors(true, 1), schemaErrors(false, 1)]).toEqual([[], ["$: is not allowed"]]);
});

test("the schema is left untouched", () => {
  const schema = { items: { $ref: "#" } };
  schemaErrors(schema, [[]]);
  expect([Reflect.ownKeys(schema), Reflect.ownKeys(schema.items)]).toEqual([["items"], ["$ref"]]);
});

test("the list of misses is bounded", () => {
  expect(schemaErrors({ items: { type: "string" } }, Array(50).fill(1))).toHaveLength(10);
  expect(schemaErrors({ items: { type: "string" } }, Array(500_000).fill(1))).toHaveLength(1);
});

test("a schema that cannot be evaluated passes nothing", () => {
  for (const schema of [{ $ref: "#" }, { $ref: "#/nowhere" }, { pattern: "(" }]) {
    expect(schemaErrors(schema as any, "x")).toEqual([expect.stringContaining("cannot be checked")]);
  }
});
