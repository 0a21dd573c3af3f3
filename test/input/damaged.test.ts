import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { PawlError } from "../../src/base/errors.ts";
import { freeze, project, refusal, workflow } from "../plan/project.ts";
import { damaged, RUNS } from "./support.ts";

const SCHEMA = { type: "object", properties: { kind: { enum: ["a"] }, list: { type: "array", items: { $ref: "#" } } } };
const WORKFLOW = {
  params: { p: { type: "string", default: "x", pattern: "x" } },
  defaults: { timeout: "1m", retry: { max: 1, on: ["timeout"] }, setup: "ls" },
  budget: { max_units: 9 },
  steps: [
    { id: "a", run: ["ls"], output: SCHEMA, env: [{ A: { from: "params.p" } }, "env/e"], isolation: "worktree" },
    { id: "r", route: { input: "steps.a.output.kind", when: [{ match: "a", step: "ask" }], default: "end" } },
    { id: "ask", map: { over: ["e"], reducer: { vote: "kind" }, unit: { output: SCHEMA } }, engine: { from: "item" } },
    { id: "c", uses: "./child.md", with: { q: 1 }, needs: ["a"], repeat: { until: "ls", max: 2 }, gate: { run: "ls" } },
    { id: "w", wait: { signal: "go", timeout: 500 } },
    { id: "h", if: "failed", unit: { exec: { command: ["ls"], pass_env: ["A"] } }, inputs: ["params.p"] },
  ],
  outputs: { o: { from: "steps.a.output.list[0]", schema: { type: ["object"] } } },
};
const TASK = {
  version: 4,
  uses: "./child.md",
  inputs: { q: { type: "integer", required: true } },
  env: { A: "a" },
  redact: ["B"],
  schedule: [{ cron: "0 3 * * *", timezone: "UTC", inputs: { q: 1 }, enabled: true }],
};
const CONFIG = {
  engines: {
    e: { kind: "llm", endpoint: "http://127.0.0.1:1", model: "m", apiKey: "$KEY", prices: { input: 1, output: 1 } },
    g: { kind: "agent", platform: "acp", bin: "claude", args: ["--acp"], timeoutMs: null },
  },
  defaults: { engine: "e" },
  workflow: { judgeEngine: "g", maxConcurrency: 2 },
  modelAliases: { m: { "*": "n" } },
  limits: { mapItems: 5 },
};
const markdown = (frontmatter: object) => workflow(frontmatter, "## ask\nSay.\n### gate\nSaid.");
const FILES = {
  "main.md": markdown(WORKFLOW),
  "task.yml": JSON.stringify(TASK),
  "pawl.yaml": JSON.stringify(CONFIG),
  "child.md": workflow({ params: { q: {} }, steps: [{ id: "a", run: "ls" }] }),
  "env/e.env": "A=1",
};
const CRON = fc.string({ unit: fc.constantFrom(..."*/-,019LW#?+:@".split(""), "MON"), minLength: 1, maxLength: 3 });
const schedules = fc
  .array(fc.oneof(CRON, { arbitrary: fc.constant("*"), weight: 3 }), { minLength: 5, maxLength: 6 })
  .map((fields) => ({ version: 4, run: "ls", schedule: fields.join(" ") }));

test.for<[string, string, string, fc.Arbitrary<string>]>([
  ["workflow", "main.md", "main.md", damaged(WORKFLOW).map(markdown)],
  ["task", "task.yml", "task.yml", damaged(TASK).map((each) => JSON.stringify(each))],
  ["schedule", "task.yml", "task.yml", schedules.map((each) => JSON.stringify(each))],
  ["configuration", "pawl.yaml", "main.md", damaged(CONFIG).map((each) => JSON.stringify(each))],
])("a damaged %s is refused with a PawlError, or makes a plan that decodes", async ([, file, target, texts]) => {
  const { cwd, load } = project(FILES, { KEY: "made-up" });
  await load(target);
  const check = async (text: string) => {
    writeFileSync(join(cwd, file), text);
    await load(target).catch((error) => {
      if (!(error instanceof PawlError) || error.code === "PLAN_CORRUPT") throw error;
    });
  };
  await fc.assert(fc.asyncProperty(texts, check), RUNS(150));
  expect(Object.keys(Object.prototype)).toEqual([]);
});

test("a mapping in place of a type is refused, whatever its keys", async () => {
  const steps = [{ id: "a", run: "ls", map: { over: "params.p" } }];
  const { message } = await refusal(freeze({ params: { p: { type: { toString: 1 } } }, steps }));
  expect(message).toContain("params.p.type has no type");
});
