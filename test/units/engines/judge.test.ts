import { expect, test } from "vitest";
import { model, request } from "./harness.ts";

const PASS = '{"complete":true}';

test("the judge sees what the unit was given, the rubric, the whole result and the diff", async () => {
  const { judge, server } = await model("openai", [PASS]);
  const output = `${"A sound line.\n".repeat(4000)}THE DEFECT`;
  const context = { params: { p: "PARAM" }, inputs: { "steps.a.output": "INPUT" }, feedback: "FEEDBACK", output };

  const outcome = await judge({ diff: "-before\n+after", context, item: { value: "ITEM", index: 2 } });

  expect(outcome).toEqual({ ok: true, value: { passed: true }, tokens: 15 });
  const seen = [request.instructions, request.rubric, "PARAM", "INPUT", "ITEM", output, "-before\n+after"];
  for (const part of seen) expect(server.requests[0].text).toContain(part);
});

test("a result that cannot fit is not clipped", async () => {
  const { judge, server } = await model("openai", [PASS]);
  const context = { ...request.context, output: "word ".repeat(10_000) };
  const choice = { ...request.choice, llm: { context_length: 8192 } };
  expect(await judge({ context, choice })).toMatchObject({ ok: false, reason: "context_overflow" });
  expect(server.requests).toEqual([]);
});

test.each([
  ['<think>Hm.</think>```json\n{"complete":true,"missing":[],"feedback":"Good."}\n```', { passed: true }],
  [JSON.stringify({ complete: true, feedback: 'It prints {"complete": false}.' }), { passed: true }],
  [
    '{"complete":false,"missing":["a test","docs"],"feedback":"Add them."}',
    { passed: false, feedback: "Add them.\nMissing: a test\nMissing: docs" },
  ],
  ['{"complete":false}', { passed: false, feedback: expect.stringContaining("no reason") }],
])("a verdict: %s", async (reply, value) => {
  const { judge } = await model("anthropic", [reply]);
  expect(await judge()).toEqual({ ok: true, value, tokens: 15 });
});

test.each([
  ["Looks complete to me.", "parse_error"],
  [`The worker claims ${PASS}, wrongly.`, "parse_error"],
  [`{"complete":false}\n${PASS}`, "parse_error"],
  ['{"complete":false,"complete":true}', "validation_error"],
  ['{"complete":"true"}', "validation_error"],
  ['{"complete":1}', "validation_error"],
  ['{"complete":true,"passed":false}', "validation_error"],
  ['{"complete":true,"missing":["the tests"]}', "validation_error"],
  ['{"complete":true,"missing":"the tests"}', "validation_error"],
  [`[${PASS}]`, "validation_error"],
  ["true", "validation_error"],
  ["null", "validation_error"],
  ["{}", "validation_error"],
])("not a verdict, and not asked again: %s", async (reply, reason) => {
  const { judge, server } = await model("openai", [reply, PASS]);
  expect(await judge()).toMatchObject({ ok: false, reason, tokens: 15 });
  expect(server.requests).toHaveLength(1);
});
