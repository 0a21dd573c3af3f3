import { expect, test } from "vitest";
import type { ModelRequest } from "../support/model-server.ts";
import { until, workflow } from "../support/pawl.ts";
import { calls, claude, codex, gemini, opencode, start } from "./agents.ts";

const bash = claude.run;
const write = (file_path: string, content = "") => ({ name: "Write", input: { file_path, content } });
const verdict = (input: object) => ({ name: "StructuredOutput", input });
const isJudge = ({ tools }: ModelRequest) => tools.includes("StructuredOutput");

const RUBRIC = "## fix\n\nMake sum.js add.\n\n### gate\n\nIt adds, and nothing else changed.\n";

test("Claude Code edits a file, is rejected by a command, mends it, and passes a judge", async () => {
  const { box, server } = await start(
    claude,
    (request) => {
      if (isJudge(request)) return calls(verdict({ complete: true }));
      if (request.index % 2 === 1) return "It adds now.";
      const operator = request.text.includes("2 and 3 gave 6") ? "+" : "*";
      return calls(write("sum.js", `module.exports = (a, b) => a ${operator} b;\n`));
    },
    {
      "check.js": 'const n = require("./sum.js")(2, 3); console.log("2 and 3 gave", n); process.exit(n === 5 ? 0 : 1);',
      "fix.md": workflow({ steps: [{ id: "fix", gate: { run: "node check.js", max_loops: 2 } }] }, RUBRIC),
    },
  );
  await box.sh("git init -q && git add . && git commit -qm start");

  const run = await box.json("run", "fix.md");

  expect(run).toMatchObject({ status: "completed", output: "It adds now.", usage: { units: 2, tokens: 75 } });
  expect(box.read("sum.js")).toContain("a + b");
  expect(server.requests.map(isJudge)).toEqual([false, false, false, false, true]);
  expect(server.requests[4].text).toContain("+module.exports = (a, b) => a + b;");
  expect((await box.run("logs", run.id, "fix")).stdout).toMatch(/> Write .*sum\.js/);
});

test("a judge that tries to mend the work itself changes nothing", async () => {
  const { box, server } = await start(
    claude,
    (request) => {
      if (!isJudge(request)) return "I changed nothing.";
      if (request.turn === 0) return calls(write("sum.js"), bash("touch sum.js"));
      return calls(verdict({ complete: false, missing: ["sum.js is absent"] }));
    },
    { "fix.md": workflow({ steps: [{ id: "fix", allow: ["touch"] }] }, RUBRIC) },
  );

  const { code, json } = await box.run("run", "fix.md", "--json");

  expect([code, json.status]).toEqual([1, "failed"]);
  expect(json.error.message).toContain("sum.js is absent");
  expect(server.requests.at(-1).toolResults).toMatchObject([{ isError: true }, { isError: true }]);
  expect(box.exists("sum.js")).toBe(false);
});

test("a command that is not in allow does not run, and the user is told", async () => {
  const { box } = await start(claude, [calls(bash("./build"), bash("./deploy")), "Built, not deployed."], {
    build: "#!/bin/sh\ntouch built\n",
    deploy: "#!/bin/sh\ntouch deployed\n",
    "ship.md": workflow({ steps: [{ id: "ship", allow: ["./build"] }] }, "## ship\n\nShip it.\n"),
  });

  const { code, stderr } = await box.run("run", "ship.md");

  expect(code).toBe(3);
  expect(stderr).toMatch(/denied.*\.\/deploy/);
  expect([box.exists("built"), box.exists("deployed")]).toEqual([true, false]);
});

test("an agent that says it is writing and then hangs times out, with its log kept", async () => {
  const steps = [
    { id: "report", timeout: "8s" },
    { id: "publish", run: "touch published" },
  ];
  const { box } = await start(claude, [{ hang: true, text: "writing the report now" }], {
    "report.md": workflow({ steps }, "## report\n\nWrite the report.\n"),
  });

  const run = await box.json("run", "report.md");

  expect(run).toMatchObject({ status: "failed", usage: { tokens: 11 } });
  expect(JSON.stringify(run.error)).toMatch(/timeout/i);
  expect((await box.run("logs", run.id, "report")).stdout).toContain("writing the report now");
  expect(box.exists("published")).toBe(false);
  await until(() => box.processes().length === 0);
});

test.each(["while it still works", "after it has ended"])("Pawl is killed, and resumed %s", async (when) => {
  const { box, server } = await start(claude, [calls(bash("./slow")), "Finished."], {
    slow: "#!/bin/sh\necho began >> count\nuntil [ -e go ]; do sleep 0.05; done\n",
    "work.md": workflow({ steps: [{ id: "work", allow: ["./slow"] }] }, "## work\n\nRun it.\n"),
  });
  const first = box.start("run", "work.md");
  await until(() => box.exists("count"));
  await first.kill("SIGKILL");

  if (when === "after it has ended") {
    box.write({ go: "" });
    await until(() => box.processes().length === 0);
  }
  const resumed = box.start("resume", "--json");
  if (when === "while it still works") {
    await until(() => resumed.stderr.includes("Adopted"));
    box.write({ go: "" });
  }

  expect((await resumed.done).json).toMatchObject({
    status: "completed",
    output: "Finished.",
    usage: { units: 1, tokens: 30 },
  });
  expect(server.requests).toHaveLength(2);
  expect(box.lines("count")).toEqual(["began"]);
});

test.each([claude, codex, opencode, gemini])("$name needs no configuration, and doctor knows it", async (agent) => {
  const { box } = await start(agent, [{ text: "Writing.", ...calls(agent.write("a.txt")) }, "Written."], {
    "work.md": workflow({ steps: [{ id: "work" }] }, "## work\n\nWrite a.txt.\n"),
  });

  const run = await box.json("run", "work.md");

  expect(run).toMatchObject({ status: "completed", output: "Written.", usage: { tokens: 30 } });
  const { stdout: log } = await box.run("logs", run.id, "work");
  expect(log).toMatch(/^> .*a\.txt/m);
  expect(log).not.toContain('"type"');
  expect((await box.run("doctor")).stdout).toMatch(new RegExp(`${agent.engine.bin} .*\\d \\(tested\\)`));
});

test("a rate limit is waited out and a bad key blocks the run, and Claude Code keeps its conversation", async () => {
  const refusal = { status: 401, error: "No such customer" };
  let mended = false;
  const { box, server } = await start(
    claude,
    ({ index }) => {
      if (index === 0) return calls(write("a.txt"));
      if (index === 1) return { status: 429, error: "Slow down", headers: { "retry-after": "2" } };
      return mended ? "Done." : refusal;
    },
    { "work.md": workflow({ steps: [{ id: "work" }] }, "## work\n\nWrite a.txt.\n") },
  );

  const blocked = await box.json("run", "work.md");
  expect(blocked).toMatchObject({
    status: "blocked",
    error: { message: expect.stringContaining("ANTHROPIC_API_KEY") },
  });
  mended = true;

  const { usage } = await box.json("resume");
  expect(usage).toMatchObject({ units: 1, tokens: 30, costUsd: expect.toSatisfy((cost) => cost > 0) });
  expect(server.requests.at(-1).toolResults).toHaveLength(1);
});

test("a spent budget stops Codex at work, and with a larger one it goes on and is charged nothing twice", async () => {
  let raised = false;
  const { box, server } = await start(
    codex,
    ({ index }) => {
      if (index === 0) return { text: "Writing.", ...calls(codex.write("a.txt")), usage: { input: 995 } };
      return raised ? "Done." : { hang: true };
    },
    { "work.md": workflow({ budget: { max_tokens: 500 }, steps: [{ id: "work" }] }, "## work\n\nWrite a.txt.\n") },
  );

  expect(await box.json("run", "work.md")).toMatchObject({
    error: { code: "BUDGET_EXCEEDED" },
    usage: { tokens: 1000 },
  });
  raised = true;

  expect(await box.json("resume", "--max-tokens", "2000")).toMatchObject({ output: "Done.", usage: { tokens: 1015 } });
  expect(server.requests.at(-1).toolResults).toHaveLength(1);
});
