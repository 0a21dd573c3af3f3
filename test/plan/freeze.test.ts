import { expect, test } from "vitest";
import { schemaErrors } from "../../src/base/schema.ts";
import { freeze, refusal, steps } from "./project.ts";

const first = async (step: string, top = "", body = "") => (await freeze(`${top}\n${steps(step)}`, body)).plan.steps[0];

test.each([
  ["run: true", ["sh", "-e", "-c", "true"]],
  ["run: 'a | b', shell: bash", ["bash", "-e", "-o", "pipefail", "-c", "a | b"]],
  ["run: [echo, 1.10, 007, True, '']", ["echo", "1.10", "007", "True", ""]],
  ["unit: { exec: { command: [sleep, 1.0] } }", ["sleep", "1.0"]],
])("%s runs what was typed", async (keys, argv) => {
  expect((await first(`id: a, ${keys}`)).unit.command.argv).toEqual(argv);
});

test("variables keep the form in which they were typed", async () => {
  const { unit } = await first(
    "id: a, run: ls, env: [{ A: 1.10, B: [1] }, { C: { from: params.p } }]",
    "params: { p: {} }",
  );
  expect(unit.env).toEqual({ A: { value: "1.10" }, B: { value: [1] }, C: { from: "params.p" } });
});

test("exec gets a minimal environment, shares it with its gate, and is never looped", async () => {
  const { plan, warnings } = await freeze(
    steps(
      "id: a, exec: { command: [ls], cwd: sub, pass_env: [X] }, gate: { run: [pwd], max_loops: 3 }",
      "id: b, exec: { command: [ls], inherit_env: true }",
    ),
  );
  const policy = { cwd: "sub", passEnv: ["X"], akm: "exec" };
  expect(plan.steps[0].unit.command).toEqual({ argv: ["ls"], ...policy });
  expect(plan.steps[0].gate).toEqual({ maxLoops: 1, each: false, run: { argv: ["pwd"], ...policy } });
  expect(plan.steps[1].unit.command).toEqual({ argv: ["ls"], akm: "exec" });
  expect(warnings).toMatchObject([{ line: 3, message: expect.stringContaining("never looped") }]);
});

test("defaults reach each unit that does not say otherwise", async () => {
  const defaults = "defaults: { timeout: 1h30m, on_error: continue, retry: { max: 2 }, allow: [ls], model: m }";
  const own = "timeout: none, on_error: fail, retry: { max: 1, on: [spawn_failed, cooldown, no_change] }";
  const { plan } = await freeze(`${defaults}\n${steps("id: a", `id: b, run: [ls], ${own}`)}`, "## a\nGo.");
  expect(plan.steps[0].unit).toMatchObject({
    engine: { name: "claude", model: "m", timeoutMs: 5_400_000 },
    onError: "continue",
    retry: { max: 2 },
    allow: ["ls"],
  });
  expect(plan.steps[1].unit).toEqual({
    kind: "command",
    command: { argv: ["ls"] },
    env: {},
    onError: "fail",
    retry: { max: 1, on: ["spawn_failed", "server_error", "llm_rate_limit"] },
  });
});

test("a step with needs also waits for what it reads and for the routes that decide it", async () => {
  const { plan } = await freeze(
    steps(
      "id: a, run: ls",
      "id: b, run: ls",
      "id: unread, run: ls",
      "id: stop, route: { input: steps.a.output, when: [{ match: true, step: end }], default: pick }",
      "id: pick, route: { input: steps.a.output, when: [{ match: 1, step: c }] }",
      "id: c, run: ls, needs: [a], env: { B: { from: steps.b.output } }",
      "id: d, run: ls, needs: []",
    ),
  );
  expect(plan.steps[3].when).toEqual([{ match: "true", step: null }]);
  expect(plan.steps.slice(4).map((step: any) => step.after)).toEqual([undefined, ["a", "b", "stop", "pick"], ["stop"]]);
});

test("a step named end is a target like any other", async () => {
  const route = "id: r, route: { input: params.p, when: [{ match: x, step: end }] }";
  const { plan } = await freeze(`params: { p: {} }\n${steps(route, "id: end, run: ls")}`);
  expect(plan.steps[0].when[0].step).toBe("end");
});

test("output belongs to the unit, except on a map or a repeat", async () => {
  const [list, one] = [{ type: "array" }, { type: "number" }];
  const both = "output: { type: array }, unit: { run: ls, output: { type: number } }";
  expect((await first("id: a, run: ls, output: { type: number }")).unit.output).toEqual(one);
  expect(await first(`id: a, ${both}, map: { over: [] }`)).toMatchObject({ output: list, unit: { output: one } });
  expect(await first(`id: a, ${both}, repeat: { until: [ls], max: 3 }`)).toMatchObject({
    repeat: { output: list, max: 3, until: { argv: ["ls"] } },
    unit: { output: one },
  });
});

test("a step's schema and its unit's both hold, each with its own references", async () => {
  const bound = (keyword: string) => `{ $ref: '#/$defs/n', $defs: { n: { ${keyword} } } }`;
  const { unit } = await first(
    `id: a, output: ${bound("maximum: 5")}, unit: { run: ls, output: ${bound("minimum: 3")} }`,
  );
  expect([2, 4, 6].map((value) => schemaErrors(unit.output, value).length)).toEqual([1, 0, 1]);
});

test("waits, votes, budgets and outputs are frozen", async () => {
  const top = "budget: { max_units: 3, max_tokens: 9 }\noutputs: { best: { from: steps.c.output.winner } }";
  const vote = "id: c, run: ls, map: { over: [1], reducer: { vote: k }, unit: { output: { type: object } } }";
  const { plan } = await freeze(
    `${top}\n${steps("id: a, wait: 2s", "id: b, wait: { signal: go, timeout: 1m }", vote)}`,
  );
  expect(plan).toMatchObject({
    budget: { maxUnits: 3, maxTokens: 9 },
    outputs: { best: { from: "steps.c.output.winner" } },
    steps: [{ ms: 2000 }, { signal: "go", timeoutMs: 60_000 }, { concurrency: 4, reducer: { kind: "vote", key: "k" } }],
  });
});

test("names that every object inherits are names like any other", async () => {
  const top = "params: { __proto__: { default: 1 }, constructor: { required: true } }";
  const reader = "id: constructor, run: ls, needs: [__proto__], env: { __proto__: { from: params.__proto__ } }";
  const { text } = await freeze(`${top}\n${steps("id: __proto__, run: ls", reader)}`);
  expect(text).toContain(
    '"params":{"__proto__":{"required":false,"schema":{"default":1}},"constructor":{"required":true',
  );
  expect(text).toContain('"env":{"__proto__":{"from":"params.__proto__"}}');
  expect(
    (await refusal(freeze(`params: { __proto__: 1 }\n${steps("id: a, run: ls, inputs: [params.toString]")}`))).message,
  ).toContain("must be a JSON Schema");
  expect((await refusal(freeze(steps("id: a, run: ls, inputs: [params.toString]")))).message).toContain("not declared");
});

test("a default must fit its schema", async () => {
  const error = await refusal(freeze(`params: { v: { type: string, default: 1.10 } }\n${steps("id: a, run: ls")}`));
  expect(error.message).toContain("params.v.default does not fit");
});

test.each([
  ["id: a, run: 'echo ${{ params.x }}'", "", "template"],
  ["id: a", "## a\nFix {{ item }}.", "template"],
  ["id: a, run: [npm test]", "", "a program named"],
  ["id: a, run: ls, timeout: 30", "", "30 milliseconds"],
  ["id: a, run: ls, map: { over: [3.9, 3.10] }", "", "the number 3.1"],
  ["id: a, run: ls, env: { A: params.x }", "", "is the text"],
  ["id: a, run: ls, output: { format: colour }", "", "not a format"],
  ["id: a, run: ls, output: { widget: 1, x-note: 1 }", "", "would check nothing"],
  ["id: a, llm: { temperature: 0 }", "## a\nGo.", "the engine is an agent"],
])("%s gets a warning", async (step, body, words) => {
  expect((await freeze(steps(step), body)).warnings).toMatchObject([{ message: expect.stringContaining(words) }]);
});

test("braces that belong to another program pass without a word", async () => {
  expect((await freeze(steps(`id: a, run: "docker ps --format '{{.Names}}'"`))).warnings).toEqual([]);
});

test("akm 0.10's spellings freeze to the same plan", async () => {
  const files = { "workflows/c.md": `---\n${steps("id: x, run: ls")}\n---\n` };
  const hashOf = async (uses: string, engine: string) =>
    (
      await freeze(
        `defaults: { ${engine} }\n${steps(`id: a, ${uses}`, `id: b, unit: { ${engine} }`)}`,
        "## b\nGo.",
        files,
      )
    ).hash;
  const ours = await hashOf("uses: workflows/c", "engine: claude");
  expect(await hashOf("workflow: workflows/c", "harness: claude")).toBe(ours);
  expect(await hashOf("workflow: c", "connection: claude")).toBe(ours);
});
