import { expect, onTestFinished, test } from "vitest";
import { type Script, startModelServer } from "../support/model-server.ts";
import { sandbox, until, workflow } from "../support/pawl.ts";
import { expectNoTrace, ref, SECRET, tracesIn } from "./support.ts";

const BUNDLE = { ".pawl/env/prod.env": `DEBUG=1\nDEPLOY=${ref("deploy")}\n`, ".pawl/secrets/deploy": `${SECRET}\n` };
const project = (steps: object[], files = {}, body = "") =>
  sandbox({ ...BUNDLE, "main.md": workflow({ steps }, body), ...files });

test("a unit gets the secret, and no form of it is in anything that Pawl wrote", async () => {
  const printer = `const { writeSync, writeFileSync } = require("node:fs"), s = process.env.DEPLOY;
    writeFileSync("seen", s);
    const forms = [s, JSON.stringify(s), encodeURIComponent(s), ...["", "u", "u:"].map((p) => Buffer.from(p + s).toString("base64"))];
    for (const fd of [1, 2]) {
      writeSync(fd, "1.10.1 debug=" + process.env.DEBUG + "\\n" + forms.join("\\n") + "\\n");
      for (const byte of Buffer.from(s)) {
        writeSync(fd, Buffer.of(byte));
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3);
      }
    }`;
  const box = project(
    [
      { id: "print", run: "node print.js", env: ["env/prod"], output: "lines" },
      { id: "other", run: 'cat seen "$PAWL_CONTEXT"; printenv DEPLOY || true' },
      { id: "gated", run: "true", env: ["env/prod"], gate: { run: 'echo "bad $DEPLOY"; false', max_loops: 2 } },
    ],
    { "print.js": printer },
  );

  const run = await box.run("run", "main.md", "--json");

  expect(box.read("seen")).toBe(SECRET);
  const hidden = expect.stringContaining("[redacted]");
  expect(run.json.steps[0].output).toEqual(["1.10.1 debug=1", "[redacted]", '"[redacted]"', ...Array(5).fill(hidden)]);
  expect(run.json.steps[1].output).toMatch(/^\[redacted\]\{.*\}$/);
  expect(JSON.stringify(run.json.error)).toContain("bad [redacted]");
  expect(run.stderr).toContain("A secret in its result was replaced");
  expectNoTrace(box, run, await box.run("logs"), await box.run("plan", "main.md", "--json"));
});

test("what a unit prints after Pawl was killed is redacted too", async () => {
  const run = 'echo >> began; until [ -e go ]; do sleep 0.02; done; echo "$DEPLOY"';
  const box = project([{ id: "a", run, env: ["env/prod"] }]);
  const first = box.start("run", "main.md");
  await until(() => box.exists("began"));
  await first.kill("SIGKILL");
  box.write({ go: "" });
  await until(() => box.processes().length === 0);

  expect((await box.json("resume")).output).toBe("[redacted]");
  expect(box.read("began")).toBe("\n");
  expectNoTrace(box);
});

test("later parts of `env` lie over earlier ones, and a child inherits only references", async () => {
  const show = 'echo "$A $B $C $D $E"; printf %s "$DEPLOY" > seen';
  const env = [{ A: "early" }, "env/letters", "env/prod", { B: "late" }];
  const box = project([{ id: "a", uses: "./middle.md", env }], {
    "env/letters.env": "A=file\nB=file\nC=file\nD=file\nE=file\n",
    "env/inner.env": "E=inner",
    "middle.md": workflow({ steps: [{ id: "b", uses: "./leaf.md", env: { C: "middle" } }] }),
    "leaf.md": workflow({ steps: [{ id: "c", run: show, env: ["env/inner"] }] }),
  });
  expect((await box.json("run", "main.md")).output).toBe("file late middle file inner");
  expect(box.read("seen")).toBe(SECRET);
  expectNoTrace(box);
});

test("secrets are read at dispatch: a missing one blocks the run, and a resume takes up the new file", async () => {
  const box = project([
    { id: "a", run: "echo a >> count" },
    { id: "b", run: 'printf %s "$AUTH" > seen', env: { AUTH: `Bearer ${ref("late")}` }, on_error: "continue" },
  ]);
  const blocked = await box.run("run", "main.md");
  expect([blocked.code, box.exists("seen")]).toEqual([3, false]);
  expect(blocked.stderr).toContain(".pawl/secrets/late");

  box.write({ ".pawl/secrets/late": SECRET });
  expect((await box.json("resume")).status).toBe("completed");
  expect([box.read("seen"), box.lines("count")]).toEqual([`Bearer ${SECRET}`, ["a"]]);
  expectNoTrace(box);
});

test("data that spells a secret's name stays data", async () => {
  const box = project([
    { id: "a", run: "cat name" },
    { id: "b", run: 'printf %s "$X" > seen', env: [{ X: { from: "steps.a.output" } }, "env/prod"] },
  ]);
  box.write({ name: ref("deploy") });
  await box.run("run", "main.md");
  expect(box.read("seen")).toBe(ref("deploy"));
});

test("the caller's credentials, engines' keys and a task's `redact` are hidden, and other values are not", async () => {
  const box = sandbox({
    "pawl.yaml": "engines: { unused: { kind: llm, provider: anthropic, apiKey: $MODELS } }",
    ".env": "FROM_DOTENV=loaded\n",
    "t.yml": "version: 4\nredact: [PIN]\nrun: echo $CI_TOKEN $MODELS $PIN $SHORT_KEY $REGION $FROM_DOTENV",
  });
  const env = { CI_TOKEN: "kumquat-1", MODELS: "marzipan", PIN: "zebra", SHORT_KEY: "1234567", REGION: "eu-central-1" };
  const run = await box.sh("pawl run t.yml", { env });
  expect(run.stdout).toBe("[redacted] [redacted] [redacted] 1234567 eu-central-1\n");
  expectNoTrace(box, run);
});

test("the log-in in a URL is hidden, whatever its variable is called", async () => {
  const env = `CACHE=redis://:kumquat-1@cache\nTEST=postgres://postgres:postgres@db\nOWN=https://ci:${ref("deploy2")}@ci\n`;
  const box = project([{ id: "a", run: 'echo "$DATABASE_URL $CACHE $TEST $OWN"', env: ["env/urls"] }], {
    ".pawl/env/urls.env": env,
    ".pawl/secrets/deploy2": "zebra-zebra",
  });
  box.env.DATABASE_URL = "postgres://app:marzipan%21@db/main";
  expect((await box.json("run", "main.md")).output).toBe(
    "postgres://app:[redacted]@db/main redis://:[redacted]@cache postgres://postgres:postgres@db https://ci:[redacted]@ci",
  );
});

test("a snapshot takes no copy of secrets that the run does not use", async () => {
  const box = project([{ id: "a", run: "echo made > made", gate: { human: true } }]);
  await box.sh("git init -q");
  const run = await box.run("run", "main.md");
  expect(run.stderr).toContain("+made");
  expectNoTrace(box, run);
});

test("a task's working-directory holds for a command and for a child", async () => {
  const box = sandbox({
    "sub/file": "",
    "command.yml": "version: 4\nworking-directory: sub\nrun: pwd",
    "child.yml": "version: 4\nworking-directory: sub\nuses: ./w.md",
    "w.md": workflow({ steps: [{ id: "a", run: "pwd" }] }),
  });
  for (const task of ["command.yml", "child.yml"]) expect((await box.json("run", task)).output).toBe(box.path("sub"));
});

async function withModel(script: Script, steps: object[], body: string) {
  const server = await startModelServer(script);
  onTestFinished(() => server.close());
  const engines = { api: { kind: "llm", endpoint: server.openai, model: "m", apiKey: "$API" } };
  const files = {
    "pawl.yaml": JSON.stringify({ engines, defaults: { engine: "api" } }),
    ".pawl/env/api.env": "API=made-up-key",
  };
  return { box: project(steps, files, body), requests: server.requests };
}

test("a model's replies and errors are redacted, and its key may come from an env file", async () => {
  const env = ["env/api", "env/prod"];
  const { box, requests } = await withModel(
    ({ index }) => (index === 0 ? JSON.stringify({ said: SECRET }) : { status: 400, error: `No ${encodeURI(SECRET)}` }),
    [
      { id: "a", env, output: { type: "object" } },
      { id: "b", env },
    ],
    "## a\nGo.\n## b\nGo.",
  );
  const run = await box.run("run", "main.md", "--json");
  expect(requests[0].headers.authorization).toBe("Bearer made-up-key");
  expect(run.json.steps[0].output).toEqual({ said: "[redacted]" });
  expect(run.json.error.message).toContain("No [redacted]");
  expect(run.stderr).not.toContain("warning");
  expectNoTrace(box, run);
});

test("neither a snapshot nor the judge gets a secret from a file that git does not ignore", async () => {
  const run = 'echo "token=$DEPLOY" | tee -a tracked > ../made; echo plain > other';
  const steps = [{ id: "a", run, env: ["env/api", "env/prod"] }];
  const { box, requests } = await withModel(() => '{ "complete": true }', steps, "## a\n### gate\nDone.");
  box.write({ "sub/tracked": "first\n" });
  await box.sh("git init -q; git add sub; git commit -qm Start");

  expect((await box.sh("pawl run ../main.md", { cwd: "sub" })).code).toBe(0);

  expect(requests[0].text).toMatch(/b\/made\n.*\n\+token=\[redacted\]\n.*\+plain\n.* first\n\+token=\[redacted\]/s);
  expect([tracesIn(requests[0].text), box.read("made")]).toEqual([[], `token=${SECRET}\n`]);
  expectNoTrace(box);
});

test("a param that holds a secret of the run is refused, and nothing is stored", async () => {
  const params = { note: { type: "string" }, public: { type: "string", "x-secret": false } };
  const box = project([], { "main.md": workflow({ params, steps: [{ id: "a", run: "true", env: ["env/prod"] }] }) });
  const env = { CI_TOKEN: "kumquat-1" };
  for (const value of ['"see $CI_TOKEN"', '"$(cat .pawl/secrets/deploy)"']) {
    const run = await box.sh(`pawl run main.md --note ${value} --json`, { env });
    expect([run.code, run.json.error.code, tracesIn(run.stdout + run.stderr)]).toEqual([2, "PARAMS_INVALID", []]);
  }
  expect(await box.json("list")).toEqual([]);
  expect((await box.sh("pawl run main.md --public $CI_TOKEN", { env })).code).toBe(0);
});

test("a secret in a signal or a rejection is neither stored nor shown", async () => {
  const box = project([
    { id: "go", wait: { signal: "go" } },
    { id: "work", run: 'echo "$PAWL_FEEDBACK"', env: ["env/prod"], gate: { human: true, max_loops: 2 } },
  ]);
  const { id } = await box.json("run", "main.md");

  const mistyped = await box.run("signal", id, "go", SECRET);
  const signal = await box.run("signal", id, "go", JSON.stringify({ note: `Use ${SECRET}` }));
  const reject = await box.run("reject", id, "-m", `Not ${SECRET}`);

  expect([mistyped.code, signal.code, reject.code]).toEqual([2, 3, 3]);
  expect(signal.stderr).toContain("A secret in it was replaced");
  expect((await box.run("output", id, "go")).json).toEqual({ note: "Use [redacted]" });
  expectNoTrace(box, mistyped, signal, reject);
});

test("a model's reply that is refused leaves no part of a secret in the error", async () => {
  const replies = [
    `${SECRET} it is`,
    `${SECRET}${".".repeat(985)}`,
    { status: 400, error: `${"x".repeat(485)}${SECRET}` },
  ];
  for (const reply of replies) {
    const server = await startModelServer(() => reply);
    onTestFinished(() => server.close());
    const config = { engines: { m: { kind: "llm", provider: "openai", endpoint: server.openai, model: "m" } } };
    const step = { id: "ask", engine: "m", env: ["env/prod"], output: { type: "object" } };
    const box = project([step], { "pawl.yaml": JSON.stringify(config) }, "## ask\nSay.\n");

    const run = await box.run("run", "main.md");

    expect(run.code, run.stderr).toBe(1);
    expectNoTrace(box, run);
  }
});

test.each([
  [["--api-key", "kumquat-kumquat"], 2],
  [["--auth-token=kumquat-kumquat"], 2],
  [["-c", "bearer=sk-kumquat0123456789abcdefg"], 2],
  [["--no-token", "--verbose-output", "--max-tokens", "100000000"], 0],
])("an engine's args %j give exit code %i, and are not quoted", async (args, code) => {
  const config = { engines: { coder: { kind: "agent", platform: "codex", args } } };
  const run = await project([{ id: "a", run: "true" }], { "pawl.yaml": JSON.stringify(config) }).run("run", "main.md");
  expect([run.code, run.stderr.includes("holds a credential"), tracesIn(run.stderr)]).toEqual([code, code === 2, []]);
});
