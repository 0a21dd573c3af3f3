import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test } from "vitest";
import { appIn, skill } from "../share/support.ts";
import { built, type Sandbox, sandbox, until, workflow } from "../support/pawl.ts";

async function connect(box: Sandbox) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [built("pawl"), "mcp"], cwd: box.cwd, env: box.env }),
  );
  onTestFinished(() => client.close());
  const texts = async (name: string, input: Record<string, unknown>) =>
    (await client.callTool({ name, arguments: input })).content.map((block) =>
      block.type === "text" ? block.text : "",
    );
  return { client, texts, call: async (name: string, input = {}) => JSON.parse((await texts(name, input))[0]) };
}

test("a client finds a skill and starts a run, which outlives it", async () => {
  const box = sandbox({
    ".pawl/skills/juggle/SKILL.md": skill("juggle"),
    ".pawl/workflows/greet.md": workflow({
      params: { who: { type: "string", required: true } },
      steps: [{ id: "a", run: 'until test -f go; do sleep 0.05; done; echo "Hello, $PAWL_PARAM_who"' }],
    }),
  });
  const { client, call, texts } = await connect(box);
  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toEqual([
    "search",
    "show",
    "feedback",
    "start",
    "status",
    "brief",
    "report",
    "cancel",
  ]);

  const [{ ref }] = await call("search", { query: "how do I juggle" });
  expect((await texts("show", { ref }))[1]).toContain("Do it well.");
  expect(await call("feedback", { ref, helpful: true })).toEqual({ ref: "project//skills/juggle", boost: 1 / 3 });
  expect((await call("start", { workflow: "greet" })).error.code).toBe("PARAMS_INVALID");
  expect((await client.callTool({ name: "search", arguments: { words: "x" } })).isError).toBe(true);
  const { id, status } = await call("start", { workflow: "greet", params: { who: "$(you)" }, wait: 0 });
  expect(status).toBe("running");

  await client.close();
  box.write({ go: "" });

  expect(await (await connect(box)).call("status", { run: id, wait: 50 })).toMatchObject({
    status: "completed",
    output: "Hello, $(you)",
  });
});

test("an output is given whole up to its limit, however JSON spells it, and is otherwise left out", async () => {
  const run = `head -c "$PAWL_PARAM_size" /dev/zero | tr '\\0' '\\1'`;
  const box = sandbox({ "w.md": workflow({ params: { size: { type: "integer" } }, steps: [{ id: "a", run }] }) });
  const { call } = await connect(box);
  const statusAt = async (size: number) =>
    call("status", { run: (await box.json("run", "w.md", `--size=${size}`)).id });
  expect((await statusAt(20_000)).output).toBe("\u0001".repeat(20_000));
  expect(await statusAt(20_001)).toMatchObject({ output: null, outputLeftOut: expect.stringContaining("pawl output") });
});

test("a client does a unit, cannot answer the gate's question or start an untrusted bundle, and cancels", async () => {
  const step = { id: "count", engine: "driver", output: { type: "array" }, gate: { human: true } };
  const box = sandbox({
    "w.md": workflow({ steps: [step] }, "## count\n\nCount to two.\n"),
    "../team/workflows/ship.md": workflow({ steps: [{ id: "a", run: "touch ran" }] }),
  });
  await appIn(box).addBundle("../team", {});
  const { call } = await connect(box);
  expect((await call("start", { workflow: "team//workflows/ship" })).error.hint).toContain(
    "pawl trust team//workflows/ship",
  );

  const { id: run } = await call("start", { workflow: "w.md" });
  const { unit, prompt } = await until(async () => (await call("brief")).units[0]);
  expect(prompt).toContain("Count to two.");
  expect((await call("report", { run, unit, result: 2 })).error.code).toBe("REPORT_INVALID");
  const { status, steps } = await call("report", { run, unit, result: [1, 2], wait: 50 });
  expect(status).toBe("waiting");
  expect((await call("report", { run, unit: steps[0].questions[0].name, result: { approved: true } })).error.code).toBe(
    "UNIT_NOT_FOUND",
  );

  expect([(await call("cancel", { run })).status, box.exists("ran")]).toEqual(["canceled", false]);
});

test("the server ends when its input does, with nothing on stdout", async () => {
  expect(await sandbox().run("mcp")).toMatchObject({ code: 0, stdout: "" });
});

test("the passage for agents names a skill that search finds, whose example passes check", async () => {
  const box = sandbox();
  const { stdout } = await box.run("help", "agents");
  const [{ ref }] = await box.json("search", "write a workflow");
  expect(stdout).toMatch(/^## Pawl\n/);
  expect(stdout).toContain(`pawl show ${ref.replace("pawl//", "")}`);

  const { text } = await appIn(box).show(ref);
  box.write({ "example.md": /```markdown\n(.*?)```/s.exec(text)[1] });
  expect(await appIn(box).check(["example.md"])).toMatchObject([{ errors: [] }]);
});

test("a wide run's answer lists a few of its children, the unfinished first, and counts the rest", async () => {
  const over = [...Array(14).keys()];
  const box = sandbox({
    "child.md": workflow({
      params: { n: { type: "number" } },
      steps: [{ id: "a", run: 'test "$PAWL_PARAM_n" != 13' }],
    }),
    "wide.md": workflow({ steps: [{ id: "each", map: { over }, uses: "./child.md", with: { n: { from: "item" } } }] }),
  });
  await box.run("run", "wide.md");
  const [{ children, leftOut, items }] = (await (await connect(box)).call("status")).steps;
  expect([children.length, children[0].item, leftOut, items.total]).toEqual([10, "13", { children: 4 }, 14]);
});

test("a reported value that fits the schema is taken as given, and other text is read as JSON", async () => {
  const cases = [
    [{ enum: ["bug", "feature"] }, "bug", "bug"],
    [{ type: ["string", "number"] }, "1.10", "1.10"],
    [{ type: ["string", "number"] }, 1.1, 1.1],
    [{ type: "string" }, "a line\n", "a line\n"],
    [{ type: "object" }, '{"a":1}', { a: 1 }],
    [{ type: ["string", "null"] }, "it is hush-hush-hush", "it is [redacted]"],
  ];
  const steps = cases.map(([output], n) => ({ id: `s${n}`, engine: "driver", output }));
  const box = sandbox({ "w.md": workflow({ steps }, steps.map(({ id }) => `## ${id}\n\nSay.\n`).join("\n")) });
  box.env.API_TOKEN = "hush-hush-hush";
  const { call } = await connect(box);
  const { id: run } = await call("start", { workflow: "w.md", wait: 50 });
  for (const [n, [, result]] of cases.entries())
    expect(await call("report", { run, unit: `s${n}`, result, wait: 50 })).toMatchObject({ id: run });
  expect((await appIn(box).view(run, { outputs: true })).steps.map(({ output }) => output)).toEqual(
    cases.map(([, , stored]) => stored),
  );
});
