// How an agent's work ends, on a script that prints Claude Code's events as the test tells it to.
import { expect, test } from "vitest";
import { sandbox, until, workflow } from "../support/pawl.ts";
import { serve } from "../units/engines/harness.ts";

const AGENT = `#!/usr/bin/env node
const fs = require("node:fs");
const prompt = JSON.parse(fs.readFileSync(0, "utf8")).message.content;
const log = process.env.HOME + "/starts";
fs.appendFileSync(log, JSON.stringify({ args: process.argv.slice(2).join(" "), prompt }) + "\\n");
const turns = JSON.parse(fs.readFileSync(process.env.HOME + "/turns"));
const { text, denied, run, stays } = turns[fs.readFileSync(log, "utf8").split("\\n").length - 2];
const print = (event) => fs.writeSync(1, JSON.stringify({ session_id: "s1", ...event }) + "\\n");
print({ type: "system", subtype: "init" });
print({ type: "assistant", message: { id: "m", content: [], usage: { input_tokens: 10 } } });
if (run) require("node:child_process").execSync(run, { stdio: "ignore" });
const permission_denials = denied ? [{ tool_name: "Bash", tool_input: { command: denied } }] : [];
if (text) print({ type: "result", subtype: "success", result: text, permission_denials });
if (stays) setInterval(() => {}, 1000);
`;

type Turn = { text?: string; denied?: string; run?: string; stays?: true };

async function project(turns: Turn[], keys: object = {}, rubric = "") {
  const steps = [
    { id: "work", ...keys },
    { id: "next", run: "touch ~/next" },
  ];
  const box = sandbox({
    "../bin/claude": AGENT,
    "../home/turns": JSON.stringify(turns),
    "work.md": workflow(
      { steps, outputs: { said: { from: "steps.work.output" } } },
      `## work\n\nMigrate it.\n${rubric}`,
    ),
  });
  await box.sh("git init -q; git add .; git commit -qm start");
  const starts = () => box.lines("../home/starts").map((line) => JSON.parse(line));
  return { box, starts, run: await box.json("run", "work.md") };
}

const REFUSED = { text: "I could not run the migration.", denied: "npm run migrate" };

test("an agent that gives up fails its step, whatever the schema", async () => {
  const turns = [{ text: 'I looked.\n\n```json\n{"$cannot": "There is no database."}\n```' }];
  const { run, box } = await project(turns, { output: { type: "object" } });
  expect(run.error).toMatchObject({ code: "GAVE_UP", message: expect.stringContaining("There is no database.") });
  expect(box.exists("../home/next")).toBe(false);
});

test("a reply that only speaks of giving up is a result", async () => {
  const text = '{"$cannot": "<why>"}\nis how I would have given up.';
  expect((await project([{ text }])).run.output).toEqual({ said: text });
});

test("each question waits for an answer, and the same conversation goes on", async () => {
  const turns = [
    { text: '{"$ask": "Which database?"}', run: "touch first" },
    { text: 'One more.\n{"$ask": "Which port?"}' },
    { text: "Migrated.", run: "touch second" },
  ];
  const { run, box, starts } = await project(turns, { gate: { run: "test -e second" } });
  expect(run.status).toBe("waiting");
  expect(await box.json("questions")).toMatchObject([{ question: "Which database?" }]);

  expect((await box.json("answer", run.id, "PostgreSQL")).status).toBe("waiting");
  expect(await box.json("answer", run.id, "5432")).toMatchObject({
    output: { said: "Migrated." },
    usage: { units: 2, tokens: 30 },
  });

  const [, second, third] = starts();
  expect(second).toMatchObject({
    args: expect.stringContaining("--resume s1"),
    prompt: expect.stringMatching(/person's answer.*PostgreSQL/s),
  });
  expect(third.prompt).toMatch(/^# The question that you asked.*Which port.*5432/s);
  expect((await box.run("diff", run.id, "work")).stdout).toMatch(/first.*second/s);
  expect((await box.json("rerun", "--yes")).output).toEqual({ said: "Migrated." });
  expect(starts()).toHaveLength(3);
});

test("a model API asks too, while the other items go on, and is told the answer with its task", async () => {
  const server = await serve(({ text }) =>
    text.includes("vague") && !text.includes("In French") ? '{"$ask": "Which language?"}' : '["ok"]',
  );
  const step = { id: "work", map: { over: ["vague", "clear"], concurrency: 1, unit: { output: { type: "array" } } } };
  const box = sandbox({
    "pawl.yaml": JSON.stringify({ engines: { m: { kind: "llm", endpoint: server.openai, model: "m" } } }),
    "work.md": workflow({ defaults: { engine: "m" }, steps: [step] }, "## work\n\nTranslate it.\n"),
  });
  const { id, status } = await box.json("run", "work.md");
  expect([status, server.requests.length]).toEqual(["waiting", 2]);
  expect((await box.json("answer", id, "In French")).output).toEqual([["ok"], ["ok"]]);
  expect(server.requests[2].text).toMatch(/Translate it.*Which language.*In French/s);
});

test("a refused agent with no gate waits, and a person can approve its reply", async () => {
  const { run, box, starts } = await project([REFUSED]);
  expect([run.status, box.exists("../home/next")]).toEqual(["waiting", false]);
  expect(await box.json("questions")).toMatchObject([
    { question: expect.stringContaining("npm run migrate"), output: REFUSED.text },
  ]);

  const forged = await box.json("signal", run.id, `answer ${run.steps[0].id}/refused`, '{"approved":true}');
  expect(forged.error.code).toBe("SIGNAL_RESERVED");

  expect(run.steps[0].denied).toEqual(["Bash npm run migrate"]);
  expect((await box.run("status")).stdout).toContain("denied Bash npm run migrate");

  expect(await box.json("approve", run.id)).toMatchObject({
    output: { said: REFUSED.text },
    usage: { units: 2, tokens: 10 },
  });
  expect(starts()).toHaveLength(1);
});

test("`resume --allow` lets it go on with the command", async () => {
  const { box, starts } = await project([REFUSED, { text: "Migrated." }]);
  expect((await box.json("resume", "--allow", "Bash(npm:*)")).error.code).toBe("USAGE");
  expect((await box.json("resume", "--allow", "npm run migrate")).output).toEqual({ said: "Migrated." });
  expect(starts()[1].args).toMatch(/Bash\(npm run migrate \*\).*--resume s1/);
});

test("`on_denied: continue` completes, and a gate decides, sees the refusal and mentions it", async () => {
  expect((await project([REFUSED], { on_denied: "continue" })).run.status).toBe("completed");

  const { run, box, starts } = await project([REFUSED], {
    gate: { run: 'cp "$PAWL_CONTEXT" ~/context\n./check --all' },
  });
  expect(run.error).toMatchObject({
    code: "GATE_REJECTED",
    message: expect.stringContaining("refused Bash npm run migrate"),
  });
  expect(JSON.parse(box.read("../home/context")).denied).toEqual(["Bash npm run migrate"]);
  expect(starts()[0].args).toContain("Bash(./check --all *)");
});

test("an agent that has answered and stays is ended with its helpers, and its answer stands", async () => {
  const { run, box, starts } = await project([{ text: "Migrated.", stays: true, run: "setsid sleep 600 &" }], {
    retry: { max: 1 },
  });
  expect([run.output, starts().length, box.processes()]).toEqual([{ said: "Migrated." }, 1, []]);
});

test("the helpers of an agent that exits end with it", async () => {
  const { run, box } = await project([{ text: "Migrated.", run: "setsid sleep 600 &" }]);
  expect([run.status, box.processes()]).toEqual(["completed", []]);
});

test("a silent agent is restarted once in its conversation, and then times out", async () => {
  const { run, box, starts } = await project([{ stays: true }, { stays: true }], { idle_timeout: "3s" });
  expect(run.error).toMatchObject({ code: "TIMEOUT", message: expect.stringContaining("idle_timeout") });
  expect(starts()).toMatchObject([
    {},
    { args: expect.stringContaining("--resume s1"), prompt: expect.stringContaining("interrupted") },
  ]);
  await until(() => box.processes().length === 0);
});

test("an agent that was to land work and changed nothing completes, and says so", async () => {
  const { box } = await project([{ text: "Fine." }, { text: "Fine." }], { isolation: "worktree", land: true });
  expect(await box.run("run", "work.md")).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("changed nothing"),
  });
});

test("a round is told its number, the last result and what `until` printed, and a rejection names its command", async () => {
  const turns = [{ text: "First." }, { text: "Second.", run: "touch ok" }, { text: "Third.", run: "touch done" }];
  const keys = {
    repeat: { until: "echo one is left; test -e done", max: 3 },
    gate: { run: "test -e ok", max_loops: 2 },
  };
  const [, rejected, round] = (await project(turns, keys)).starts();
  expect(rejected.prompt).toMatch(/This command failed:\s+```sh\ntest -e ok/);
  expect(round.prompt).toMatch(/round 2 of at most 3.*Second\..*one is left/s);
});
