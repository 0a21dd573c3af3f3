import { expect, test } from "vitest";
import { loadConfig } from "../../src/project/config.ts";
import { freeze, project, refusal, steps, workflow } from "../plan/project.ts";

const CONFIG = `engines:
  local: { kind: llm, endpoint: "http://127.0.0.1:1/v1", model: qwen, apiKey: "\${LOCAL_KEY}", concurrency: 2, temperature: 1 }
  sonnet: { kind: llm, provider: anthropic, model: fast, timeoutMs: null }
  coder: { kind: agent, platform: claude, bin: my-claude, args: [-x], timeoutMs: 5000 }
modelAliases: { fast: { sonnet: by-name, claude: by-platform, "*": by-star }, narrow: { claude: x } }
`;
const PROMPT = "## a\nGo.\n### gate\nTrue.";
const stepOf = async (keys: string, top = "", config = "") =>
  (await freeze(`${top}\n${steps(`id: a, ${keys}`)}`, PROMPT, { "pawl.yaml": CONFIG + config })).plan.steps[0];

test("a plan holds the engines that it uses, and no key", async () => {
  const files = {
    "pawl.yaml": CONFIG,
    "main.md": workflow(steps("id: a, map: { over: [local, coder] }, engine: { from: item }"), "## a\nGo."),
  };
  const { plan, text } = await project(files, { LOCAL_KEY: "made-up-key" }).load();
  expect(plan.engines).toEqual({
    local: {
      kind: "llm",
      provider: "openai",
      endpoint: "http://127.0.0.1:1/v1/chat/completions",
      apiKeyVariable: "LOCAL_KEY",
      concurrency: 2,
    },
    coder: { kind: "agent", platform: "claude", bin: "my-claude", args: ["-x"] },
  });
  expect(plan.steps[0].unit.engine).toEqual([
    { name: "local", model: "qwen", llm: { temperature: 1 }, timeoutMs: 600_000 },
    { name: "coder", timeoutMs: 5000 },
  ]);
  expect(text).not.toContain("made-up-key");
});

test.each([
  ["engine: sonnet", "", { name: "sonnet", model: "by-name" }],
  ["engine: coder, model: fast, timeout: none", "", { name: "coder", model: "by-platform" }],
  [
    "engine: local, model: fast, llm: { temperature: 0 }",
    "defaults: { timeout: 1s, llm: { max_tokens: 9 } }",
    { name: "local", model: "by-star", llm: { temperature: 0, max_tokens: 9 }, timeoutMs: 1000 },
  ],
  ["engine: claude", "defaults: { engine: local, model: qwen2 }", { name: "claude" }],
])("%s with %j", async (keys, top, choice) => {
  expect((await stepOf(keys, top)).unit.engine).toEqual(choice);
});

test("the judge is the gate's engine, else the configured judge, else the unit's", async () => {
  const judge = async (gate: string, config = "") =>
    (await stepOf(`engine: claude, model: m, gate: { ${gate} }`, "", config)).gate.judge.engine;
  const configured = "workflow: { judgeEngine: sonnet }";
  expect(await judge("engine: coder", configured)).toEqual({ name: "coder", timeoutMs: 5000 });
  expect(await judge("", configured)).toEqual({ name: "sonnet", model: "by-name" });
  expect(await judge("")).toEqual({ name: "claude", model: "m" });
  expect(await judge("model: n")).toEqual({ name: "claude", model: "n" });
});

test("--engine replaces the default engine, and not one that a unit names", async () => {
  const main = workflow(
    `defaults: { engine: local }\n${steps("id: a", "id: b, engine: coder")}`,
    "## a\nGo.\n## b\nGo.",
  );
  const { load } = project({ "pawl.yaml": CONFIG, "main.md": main });
  expect(Object.keys((await load("main.md", { engine: "sonnet" })).plan.engines)).toEqual(["coder", "sonnet"]);
  expect(await refusal(load("main.md", { engine: "sonet" }))).toMatchObject({
    code: "NO_ENGINE",
    hint: 'Did you mean "sonnet"?',
  });
});

test.each([
  ["engine: locl", "NO_ENGINE", 'Did you mean "local"'],
  ["engine: local, model: narrow", "CONFIG_INVALID", "no model for the engine"],
  ["engine: { from: item }", "WORKFLOW_INVALID", "literal list"],
  ["engine: { from: item }, map: { over: [1] }", "WORKFLOW_INVALID", "item 0"],
])("%s is refused", async (keys, code, words) => {
  expect(await refusal(stepOf(keys))).toMatchObject({ code, message: expect.stringContaining(words) });
});

test("with no engine on the machine a prompt cannot run, and can still be checked and shown", async () => {
  const files = {
    "main.md": workflow(steps("id: a"), PROMPT),
    "named.md": workflow(steps("id: a, engine: mine"), PROMPT),
    "ls.md": workflow(steps("id: a, run: ls")),
  };
  const { load, check } = project(files, { PATH: "" });
  expect(await refusal(load())).toMatchObject({ code: "NO_ENGINE", problems: [{ line: 3 }] });
  expect((await load("ls.md")).plan.engines).toEqual({});
  expect((await load("main.md", { forShowing: true })).warnings).toEqual([]);
  expect(await check("named.md")).toMatchObject([{ errors: [], warnings: [{ line: 3 }] }]);
});

test("the project's file lies over the user's, and PAWL_CONFIG replaces both", () => {
  const files = {
    "home/config.yaml": `${CONFIG}workflow: { maxConcurrency: 2, defaultMapConcurrency: 3 }`,
    "pawl.yaml":
      "workflow: { maxConcurrency: 9, judgeEngine: coder }\nengines: { local: { kind: llm, provider: openai } }",
    "other.json": '{\n\t"limits": { "mapItems": 5 }\n}',
  };
  const config = loadConfig(project(files));
  expect(config.workflow).toEqual({ maxConcurrency: 9, defaultMapConcurrency: 3, judgeEngine: "coder" });
  expect(config.engines.local).toEqual({ kind: "llm", provider: "openai" });
  expect(loadConfig(project(files, { PAWL_CONFIG: "other.json" }))).toEqual({
    engines: {},
    sandbox: {},
    defaults: {},
    notify: [],
    workflow: {},
    modelAliases: {},
    limits: { mapItems: 5 },
  });
  expect(() => loadConfig(project(files, { PAWL_CONFIG: "gone.yaml" }))).toThrow("not a file");
  expect(loadConfig(project({ "pawl.yaml": "# nothing yet\n" })).engines).toEqual({});
});

test.each([
  ["engine: {}", 'Did you mean "engines"'],
  ["defaults: { engine: gone }", "1:13: defaults.engine names"],
  ["engines: { a: { platform: claude } }", "Set kind"],
  ["engines: { a: { kind: llm, model: m } }", "has no endpoint"],
  ["engines: { a: { kind: llm, endpoint: 'localhost:1' } }", "not an http"],
  ["engines: { a: { kind: llm, endpoint: 'http://u:MADEUP@127.0.0.1/' } }", "holds a credential"],
  ["engines: { a: { kind: llm, provider: openai, apiKey: sk-MADEUP } }", "never hold a key"],
  ["engines: { a: { kind: llm, provider: openai, apiKey: AKIAMADEUP123 } }", "never hold a key"],
  ["engines: { a: { kind: llm, provider: openai, api_key: sk-MADEUP } }", 'Did you mean "apiKey"'],
  ["workflow: { maxConcurrency: 0 }", "1 or more"],
  ["[]", "must be a mapping"],
])("the configuration %s is refused", async (config, words) => {
  const error = await refusal(freeze(steps("id: a, run: ls"), "", { "pawl.yaml": config }));
  expect(error).toMatchObject({
    code: "CONFIG_INVALID",
    problems: [{ file: "pawl.yaml" }],
    message: expect.stringContaining(words),
  });
  expect(error.message).not.toContain("MADEUP");
});

test("a run is told when a key in the environment will be billed in place of the agent's log-in", async () => {
  const files = { "main.md": workflow(steps("id: a"), "## a\nGo.") };
  const { warnings } = await project(files, { ANTHROPIC_API_KEY: "made-up" }).load();
  expect(warnings).toMatchObject([{ message: expect.stringContaining("ANTHROPIC_API_KEY") }]);
  expect((await project(files).load()).warnings).toEqual([]);
});
