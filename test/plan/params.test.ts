import { expect, test } from "vitest";
import { paramsFromText, resolveParams } from "../../src/plan/params.ts";
import { parseReference } from "../../src/plan/reference.ts";

const planOf = (schema: any, required = false) => ({ name: "w", params: { my_param: { schema, required } } });
const strings = { type: "array", items: { type: "string" } };

test.each<[object, (string | true)[], unknown]>([
  [{ type: "string" }, ["007"], "007"],
  [{ type: "string" }, ['"a"'], '"a"'],
  [{}, ["1"], "1"],
  [{ type: "integer" }, ["3"], 3],
  [{ enum: [1, 2] }, ["2"], 2],
  [{ type: "boolean" }, [true], true],
  [{ type: "boolean" }, ["false"], false],
  [{ type: ["number", "null"] }, ["null"], null],
  [{ type: "object" }, ['{"a":[]}'], { a: [] }],
  [strings, ["a"], ["a"]],
  [strings, ["1", "2"], ["1", "2"]],
  [strings, ['["a","b"]'], ["a", "b"]],
  [strings, ["[]"], []],
  [strings, ["[id].tsx"], ["[id].tsx"]],
  [{ type: "array", items: { type: "number" } }, ["1", "2"], [1, 2]],
  [{ type: "array", items: { type: "number" } }, ["1"], [1]],
])("%j takes the flags %j", (schema, values, expected) => {
  const plan = planOf(schema);
  const given = paramsFromText(
    plan,
    values.map((value) => ({ name: "my-param", value })),
  );
  expect(resolveParams(plan, given)).toEqual({ my_param: expected });
});

test.each<[object, (string | true)[], string]>([
  [{ type: "integer" }, ["three"], 'expected "integer"'],
  [{ type: "integer" }, ["9007199254740993"], 'expected "integer"'],
  [{ type: "number" }, ["1e999"], 'expected "number"'],
  [{ type: "integer", maximum: 2 }, ["3"], "greater than 2"],
  [{ type: "string" }, [true], "found boolean"],
  [{ type: "string" }, ["a", "b"], "found array"],
  [strings, ["[1]"], "params.my_param[0]"],
  [strings, ['["a", "b"'], 'expected "array"'],
])("%j refuses the flags %j", (schema, values, words) => {
  const plan = planOf(schema);
  const given = paramsFromText(
    plan,
    values.map((value) => ({ name: "my_param", value })),
  );
  expect(() => resolveParams(plan, given)).toThrow(words);
});

test("a default fills in for an absent param, and not for a falsy one", () => {
  const plan = planOf({ default: 5 }, true);
  expect([{}, { my_param: 0 }, { my_param: null }].map((given: any) => resolveParams(plan, given).my_param)).toEqual([
    5,
    0,
    null,
  ]);
  expect(resolveParams(planOf({}), {})).toEqual({});
});

test("unknown and missing params are named together, under the caller's code", () => {
  const message = 'w has no param "my_parm". Did you mean "my_param"?\nw needs the param "my_param".';
  for (const code of ["PARAMS_INVALID", "INPUT_BINDING_INVALID"]) {
    expect(() => resolveParams(planOf({}, true), { my_parm: 1 }, code)).toThrow(
      expect.objectContaining({ code, message }),
    );
  }
  expect(() => resolveParams(planOf({}), { constructor: 1 } as any)).toThrow("has no param");
});

test("a value may nest 64 levels and no more", () => {
  const nested = (depth: number) => ({ my_param: JSON.parse("[".repeat(depth) + "]".repeat(depth)) });
  expect(resolveParams(planOf({}), nested(64))).toEqual(nested(64));
  expect(() => resolveParams(planOf({}), nested(65))).toThrow("more than 64 levels");
});

test("references are split into their parts", () => {
  expect(["params.a", "steps.my-step.output.0[1].é", "item[0]"].map(parseReference)).toEqual([
    { root: "params", name: "a", path: [] },
    { root: "steps", name: "my-step", path: ["0", 1, "é"] },
    { root: "item", name: "", path: [0] },
  ]);
  for (const text of ["steps.a", "params", "items", "params.a.", "params.a[-1]"]) {
    expect(() => parseReference(text)).toThrow("not a reference");
  }
});
