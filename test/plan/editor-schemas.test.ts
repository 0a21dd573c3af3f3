import { readFileSync, writeFileSync } from "node:fs";
import { toJsonSchema } from "@valibot/to-json-schema";
import { load } from "js-yaml";
import { expect, test } from "vitest";
import { schemaErrors } from "../../src/base/schema.ts";
import { configShape } from "../../src/plan/config.ts";
import { taskShape, workflowShape } from "../../src/plan/syntax/format.ts";
import { spellingsOf } from "../../src/plan/syntax/spellings.ts";
import { steps } from "./project.ts";

// After changing a shape: npm run schemas

const shapes = { workflow: workflowShape, task: taskShape, config: configShape };
const published = (name: string) => JSON.parse(readFileSync(`schema/${name}.json`, "utf8"));

function generate(name: keyof typeof shapes) {
  const schema: any = toJsonSchema(shapes[name], { target: "draft-2020-12" });
  // The generator numbers its definitions from a counter that outlives the call.
  const ids = Object.keys(schema.$defs);
  for (const { properties = {} } of name === "config" ? [] : (Object.values(schema.$defs) as any[])) {
    for (const key of Object.keys(properties)) {
      for (const other of spellingsOf(key))
        properties[other] = { ...properties[key], description: `akm 0.10's word for ${key}.` };
    }
  }
  const text = JSON.stringify({ title: `Pawl ${name}`, ...schema, $defs: ids.map((id) => schema.$defs[id]) });
  const renumbered = JSON.parse(text.replace(/#\/\$defs\/(\w+)/g, (_ref, id) => `#/$defs/${ids.indexOf(id)}`));
  return { ...renumbered, $defs: { ...renumbered.$defs } };
}

test.each(["workflow", "task", "config"] as const)("schema/%s.json is current", (name) => {
  if (process.env.UPDATE_SCHEMAS) writeFileSync(`schema/${name}.json`, JSON.stringify(generate(name)));
  expect(published(name), "Update it with: npm run schemas").toEqual(generate(name));
});

test.each([
  [
    "workflow",
    steps("id: a, run: true, output: lines", "id: b, workflow: c, with: { p: { from: item } }, map: { over: [1] }"),
    true,
  ],
  ["workflow", `params: { p: { type: string, required: true } }\n${steps("id: a, wait: { signal: go }")}`, true],
  ["workflow", steps("id: a, rn: ls"), false],
  ["workflow", steps("id: a b"), false],
  ["workflow", steps("id: a, gate: { max_loops: 101 }"), false],
  ["workflow", `params: { 1p: {} }\n${steps("id: a")}`, false],
  ["task", "version: 4\nrun: ls\nschedule: [{ cron: '0 3 * * *' }]", true],
  ["task", "version: 3\nrun: ls", false],
  ["config", "engines: { a: { kind: llm, provider: anthropic, apiKey: $KEY } }", true],
  ["config", "engines: { a: { kind: llm, apiKey: sk-made-up } }", false],
])("schema/%s.json on %j: %s", (name, yaml, isValid) => {
  expect(schemaErrors(published(name), load(yaml) as any).length === 0).toBe(isValid);
});
