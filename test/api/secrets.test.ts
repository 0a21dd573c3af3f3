import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { type Sandbox, until, workflow } from "../support/pawl.ts";
import { app, once } from "./support.ts";

const SECRET = "correct-horse-battery";

function stored(box: Sandbox) {
  const files = readdirSync(box.cwd).filter((name) => name.startsWith("app.db"));
  return files.map((name) => readFileSync(box.path(name), "latin1")).join();
}

test("a unit's variables reach it and its gate, also after a crash, and are not stored", async () => {
  const { box, start, printed } = app(
    once(`return command(step, {
      name: "deploy",
      env: [{ API_TOKEN: "${SECRET}", WHERE: "first", WHO: "first" }, "env/later", { WHO: "last" }],
      run: "echo $API_TOKEN > seen; until [ -e go ]; do sleep 0.02; done; echo $API_TOKEN $WHERE $WHO",
      gate: { run: "echo $API_TOKEN >> seen" },
    });`),
    { ".pawl/env/later.env": "WHERE=file\nWHO=file\n" },
  );
  const first = start();
  await until(() => box.lines("seen").length > 0);
  await first.kill("SIGKILL");
  box.write({ go: "" });
  expect(await printed()).toBe("[redacted] file last");
  expect(box.lines("seen")).toEqual([SECRET, SECRET]);
  expect(stored(box)).toContain("API_TOKEN");
  expect(stored(box)).not.toContain(SECRET);
});

test("a unit in a worktree leaves its variables neither in git nor in the worktree's record", async () => {
  const { box, printed } = app(
    once(`return command(step, {
      name: "deploy", env: { API_TOKEN: ["kumquat", "zebra"].join("-") },
      run: "echo $API_TOKEN > seen", isolation: "worktree", land: true,
    });`),
    { ".gitignore": "app.db*\nnode_modules\n" },
  );
  await box.sh("git init -q");
  await printed();
  const found = await box.sh("grep -rl kumquat-zebra ..; git log --all -p | grep kumquat-zebra");
  expect(found.stdout).toBe("../project/seen\n");
});

test("a unit whose text holds a secret is refused", async () => {
  const { box, printed } = app(
    once(`const token = process.env.DEPLOY_TOKEN;
    const units = [
      { run: "curl -u " + token },
      { run: "true", gate: { run: ["test", token] } },
      { run: "true", env: { OWN_KEY: "${SECRET}-2".toUpperCase() }, params: { note: "${SECRET}-2".toUpperCase() } },
      { run: "true", env: { BOTH: "$" + "{secret:other}:" + token } },
    ];
    return Promise.all(units.map((unit) => command(step, { name: "leak", ...unit }).catch(refusal)));`),
  );
  box.env.DEPLOY_TOKEN = SECRET;
  expect(await printed()).toEqual(
    ["run", "gate", "params", "env"].map((key) => ({
      code: "SECRET_FOUND",
      message: expect.stringContaining(`\`${key}\``),
    })),
  );
  expect(stored(box).toLowerCase()).not.toContain(SECRET);
});

test("signals to a Markdown run are redacted, and keep their order", async () => {
  const steps = [
    { id: "use", env: { AUTH: "$".concat("{secret:api}") }, run: "true" },
    ...["one", "two"].map((id) => ({ id, wait: { signal: "go" } })),
  ];
  const outputs = { one: { from: "steps.one.output" }, two: { from: "steps.two.output" } };
  const { box, printed } = app(
    `const flow = markdown("w.md");
    const pawl = await open({ database: "app.db", workflows: [flow] });
    const handle = await pawl.start(flow);
    await Promise.all([handle.signal("go", { note: "use ${SECRET}" }), pawl.signal(handle.id, "go", 2)]);
    pawl.worker();
    print(await handle.result());
    await pawl.close();`,
    { "w.md": workflow({ steps, outputs }), ".pawl/secrets/api": SECRET },
  );
  expect(await printed()).toEqual({ one: { note: "use [redacted]" }, two: 2 });
  expect(stored(box)).not.toContain(SECRET);
});
