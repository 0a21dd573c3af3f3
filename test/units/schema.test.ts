import { expect, test } from "vitest";
import { project, useModel } from "../flow/project.ts";

test("a pattern that backtracks fails its unit, and names the cause", async () => {
  const run = 'echo "Refactor the authentication middleware for better readability overall."';
  const box = project([{ id: "title", run, output: { type: "string", pattern: "^(\\w+\\s?)+$" } }]);
  expect((await box.json("run", "w.md")).error).toMatchObject({
    code: "VALIDATION_ERROR",
    message: expect.stringContaining("a pattern took more than"),
  });
});

test("a model is sent a schema's keys in the author's order", async () => {
  const output = { type: "object", properties: { reasoning: { type: "string" }, answer: { type: "string" } } };
  const box = project([{ id: "ask", output, llm: { supports_json_schema: true } }], {}, "## ask\n\nThink.\n");
  const { requests } = await useModel(box, () => '{"reasoning":"So.","answer":"Yes"}');
  await box.json("run", "w.md");
  expect(Object.keys(requests[0].body.response_format.json_schema.schema.properties)).toEqual(["reasoning", "answer"]);
  expect(requests[0].text).toContain(JSON.stringify(output));
});
