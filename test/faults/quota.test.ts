import { expect, test } from "vitest";
import { HOLD, numbers, PASS, project, source, step, useAgent, useModel } from "../flow/project.ts";
import type { Script } from "../support/model-server.ts";
import { type Sandbox, until } from "../support/pawl.ts";

const ASK = "## ask\n\nDescribe it.\n";
const asking = (items: number, concurrency: number, keys: object = {}) => ({
  id: "ask",
  map: { over: numbers(items), concurrency },
  ...keys,
});

/** As `useModel`, with more settings for the engine. */
async function useEngine(box: Sandbox, settings: object, script: Script) {
  const server = await useModel(box, script);
  const config = JSON.parse(box.read("pawl.yaml"));
  Object.assign(config.engines.scripted, settings);
  box.write({ "pawl.yaml": JSON.stringify(config) });
  return server;
}

test("a spent quota is waited out across a restart, with no attempt or verdict", async () => {
  const box = project([asking(50, 4, { on_error: "continue" })], {}, ASK);
  let resetAt = Number.POSITIVE_INFINITY;
  let refused = 0;
  const server = await useModel(box, ({ index }) => {
    if (index === 5) resetAt = Date.now() + 5000;
    if (index < 5 || Date.now() >= resetAt) return "fine";
    refused++;
    return { status: 429, error: "Quota exceeded", headers: { "retry-after": "5" } };
  });
  const first = box.start("run", "w.md");
  await until(() => first.stderr.includes("rate limit"));
  await first.kill("SIGKILL");
  const launched = server.requests.length;
  const [paused] = (await box.json("status")).steps;
  expect(paused).toMatchObject({ waitingFor: { rateLimit: true }, items: { failed: 0 } });

  const run = await box.json("resume");
  expect(run).toMatchObject({ status: "completed", output: Array(50).fill("fine"), usage: { units: 50 } });
  // Only those that were in flight met the limit, once before the restart and once after it.
  expect(launched).toBeLessThanOrEqual(9);
  expect(refused).toBeLessThanOrEqual(8);
});

test("a judge that meets a rate limit gives no verdict and uses no try", async () => {
  const box = project(
    [step("build", "echo built", { gate: { max_loops: 1 } })],
    {},
    "## build\n\n### gate\n\nIt is built.\n",
  );
  const limited = { status: 429, error: "Slow down", headers: { "retry-after": "1" } };
  await useModel(box, ({ index }) => (index === 0 ? limited : PASS));
  expect((await box.json("run", "w.md")).status).toBe("completed");
  expect(box.lines("ran")).toEqual(["build"]);
});

test("a budget of three calls counts each real one once, through a reused unit, a child and a crash", async () => {
  const prose = (...ids: string[]) => ids.map((id) => `## ${id}\n\nSay ${id}-word.\n`).join("\n");
  const box = project([{ id: "old" }], {}, prose("old"));
  const server = await useModel(box, () => "said");
  const { id } = await box.json("run", "w.md");
  const steps = [{ id: "old" }, { id: "one" }, { id: "kid", uses: "./kid.md" }, { id: "three" }, { id: "four" }];
  const crash = "[ -e crashed ] || { touch crashed; until [ -e go ]; do sleep 0.02; done; }";
  box.write({
    "w.md": source({ budget: { max_tokens: 45 }, steps }, prose("old", "one", "three", "four")),
    "kid.md": source([{ id: "two" }, step("hold", crash)], prose("two")),
  });
  const rerun = box.start("rerun", id);
  await until(() => box.exists("crashed"));
  await rerun.kill("SIGKILL");
  box.write({ go: "" });

  const run = await box.json("resume");
  expect(run).toMatchObject({ status: "failed", error: { code: "BUDGET_EXCEEDED" }, usage: { tokens: 45 } });
  expect(server.requests.map(({ text }) => /(\w+)-word/.exec(text)?.[1])).toEqual(["old", "one", "two", "three"]);
});

test("a bad key blocks at once and names itself", async () => {
  const box = project([asking(10, 1, { retry: { max: 3 }, on_error: "continue" })], {}, ASK);
  const server = await useEngine(box, { apiKey: "$SCRIPTED_KEY" }, ({ headers }) =>
    headers.authorization === "Bearer made-up-good-key" ? "fine" : { status: 401, error: "Incorrect API key" },
  );
  box.env.SCRIPTED_KEY = "made-up-bad-key";
  const { code, json } = await box.run("run", "w.md", "--json");
  expect([code, json.status, server.requests.length]).toEqual([3, "blocked", 1]);
  expect(json.error.message).toContain("SCRIPTED_KEY");
  box.env.SCRIPTED_KEY = "made-up-good-key";
  expect(await box.json("resume")).toMatchObject({ output: Array(10).fill("fine"), usage: { units: 10 } });
});

test("an engine's concurrency holds across two processes", async () => {
  const box = project([asking(6, 4)], {}, ASK);
  let [open, most] = [0, 0];
  const runs: { stderr: string }[] = [];
  await useEngine(box, { concurrency: 2 }, async () => {
    most = Math.max(most, ++open);
    // No call ends until both processes want the engine.
    await until(() => runs.every(({ stderr }) => stderr.includes("ask started")) && most >= 2);
    open--;
    return "fine";
  });
  const both = [box.start("run", "w.md"), box.start("run", "w.md")];
  runs.push(...both);
  expect((await Promise.all(both.map(({ done }) => done))).map(({ code }) => code)).toEqual([0, 0]);
  expect(most).toBe(2);
});

test("a cost that an engine does not give is null", async () => {
  const box = project([{ id: "ask" }], {}, ASK);
  await useModel(box, () => "fine");
  expect((await box.json("run", "w.md")).usage).toEqual({ units: 1, tokens: 15, costUsd: null });
});

test("what an agent had used when it was canceled stays in the run's usage", async () => {
  const box = project([{ id: "ask" }], {}, ASK);
  const message = { id: "m", content: [], usage: { input_tokens: 70, output_tokens: 7 } };
  useAgent(box, `echo '${JSON.stringify({ type: "assistant", session_id: "s", message })}'; ${HOLD}`);
  const running = box.start("run", "w.md");
  await until(async () => (await box.json("status")).usage?.tokens === 77);
  const canceled = await box.json("cancel", (await box.json("status")).id);
  await running.done;
  expect(canceled).toMatchObject({ status: "canceled", usage: { tokens: 77, costUsd: null } });
});
