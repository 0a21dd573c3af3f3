import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { sandbox, workflow } from "../support/pawl.ts";

const COMMANDS = "run resume rerun signal cancel status list logs output new check plan doctor".split(" ");

const echoParams = workflow({
  description: "Shows its params",
  params: {
    base: { type: "string", default: "main", description: "The branch" },
    offset: { type: "integer" },
    tags: { type: "array", items: { type: "string" } },
    loud: { type: "boolean" },
    engine: { type: "string" },
    version: { type: "string" },
  },
  steps: [{ id: "show", run: 'cat "$PAWL_CONTEXT"', output: { type: "object" } }],
});

test("--version prints the package's version", async () => {
  const box = sandbox();
  expect(await box.run("--version")).toMatchObject({ code: 0, stdout: `${manifest.version}\n` });
  expect(await box.json("--version")).toEqual({ version: manifest.version });
});

test("help lists every command, and each has examples", async () => {
  const box = sandbox();
  const overview = await box.run();
  expect(overview.code).toBe(0);
  for (const command of COMMANDS) {
    expect(overview.stdout).toMatch(new RegExp(`^  ${command} `, "m"));
    expect(await box.run(command, "--help")).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`Examples:\n  pawl ${command}`),
    });
  }
  expect((await box.json("status", "--help")).help).toContain("Usage: pawl status");
  expect(box.exists(box.home)).toBe(false);
});

test("run --help lists the workflow's params, with no engine installed", async () => {
  const ask = workflow({ params: { topic: { type: "string", required: true } }, steps: [{ id: "a" }] }, "## a\nHi");
  const box = sandbox({ "w.md": echoParams, "ask.md": ask });
  const { code, stdout } = await box.run("run", "w.md", "--help");
  expect(code).toBe(0);
  expect(stdout).toContain("Shows its params");
  expect(stdout).toMatch(/--base <string> +The branch \(default: "main"\)/);
  expect(stdout).toContain("-p engine=<string>");
  expect((await box.run("run", "ask.md", "-h")).stdout).toMatch(/--topic <string> +\(required\)/);
});

test("params come from flags, -p and a file", async () => {
  const box = sandbox({ "w.md": echoParams, "params.yaml": "base: from-file\nversion: old\n" });
  const flags = "--loud --tags a --tags=--b=c --offset -5 -p engine=v8 --version 1.0 --params params.yaml";
  const run = await box.json("run", "w.md", ...flags.split(" "));
  expect(run.output.params).toEqual({
    base: "from-file",
    loud: true,
    tags: ["a", "--b=c"],
    offset: -5,
    engine: "v8",
    version: "1.0",
  });
});

test.each([
  ["stauts", "Did you mean status?"],
  ["help nothing", "name one of"],
  ["status --verbose", "--verbose"],
  ["status a b", "many arguments"],
  ["cancel", "is missing: pawl cancel [options] <run>"],
  ["list --limit 0", "whole number"],
  ["list --status lost", "completed"],
  ["resume --max-tokens 5k", "whole number"],
  ["run", "Name the workflow"],
  ["run --base x w.md", "Name the workflow first"],
  ["run w.md stray", "Unexpected argument stray"],
  ["run w.md --base a b", "Unexpected argument b"],
  ["run w.md -p base", "name=value"],
  ["run w.md --mock list.json", "must hold a mapping"],
  ["run w.md --dry-run --detach", "cannot be used with"],
  ["run w.md --params list.json", "must hold a mapping"],
  ["signal r go yes", "not JSON"],
  ["new ../up", "cannot name a workflow"],
])("`pawl %s` is bad usage, in text and in JSON", async (line, said) => {
  const box = sandbox({ "w.md": echoParams, "list.json": "[1]" });
  const [text, json] = await Promise.all([box.run(...line.split(" ")), box.run(...line.split(" "), "--json")]);
  expect(text).toMatchObject({ code: 2, stdout: "" });
  expect(text.stderr.toLowerCase()).toContain(said.toLowerCase());
  expect(json.code).toBe(2);
  expect(json.json).toEqual({ error: { code: "USAGE", message: expect.any(String), hint: expect.any(String) } });
});

test("a fault of the machine is a message, with no stack", async () => {
  const box = sandbox({ file: "" });
  const { code, stderr } = await box.run("new", "file/w.md");
  expect(code).toBe(2);
  expect(stderr).toContain("SYSTEM_ERROR");
  expect(stderr).not.toMatch(/^\s+at /m);
});
