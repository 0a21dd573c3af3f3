import { expect, test } from "vitest";
import { until } from "../support/pawl.ts";
import {
  BROKEN,
  CONTEXT,
  fromRun,
  HOLD,
  numbers,
  PASS,
  project,
  startUntil,
  statuses,
  step,
  useModel,
} from "./project.ts";

test.each([
  [undefined, "failed", 1],
  [{ max: 1 }, "failed", 2],
  [{ max: 5 }, "completed", 3],
  [{ max: 2, on: ["non_zero_exit"] }, "completed", 3],
  [{ max: 2, on: ["timeout"] }, "failed", 1],
])("with retry %j, a unit that fails twice ends %s after %i attempts", async (retry, status, units) => {
  const box = project([step("flaky", fromRun(3), { retry })]);
  expect(await box.json("run", "w.md")).toMatchObject({ status, usage: { units } });
  expect(box.lines("ran")).toHaveLength(units);
});

test("resume grants a unit its retries again", async () => {
  const box = project({ defaults: { retry: { max: 1 } }, steps: [step("flaky", fromRun(4))] });
  expect((await box.json("run", "w.md")).status).toBe("failed");
  expect(await box.json("resume")).toMatchObject({ status: "completed", usage: { units: 4 } });
});

test("a step that runs again after a resume is timed from then", async () => {
  const box = project([step("work", BROKEN)]);
  const [failed] = (await box.json("run", "w.md")).steps;
  const [again] = (await box.json("resume")).steps;
  expect(Date.parse(again.startedAt)).toBeGreaterThan(Date.parse(failed.endedAt));
});

test("a tolerated failure shows as failed, gives null, and stands after a resume", async () => {
  const box = project([
    step("optional", HOLD, { on_error: "continue", timeout: 100 }),
    step("next", `${BROKEN}; ${CONTEXT}`, { inputs: ["steps.optional.output"], output: {} }),
  ]);
  await box.run("run", "w.md");
  box.write({ mended: "", go: "", ran: "" });
  const run = await box.json("resume");
  expect(run).toMatchObject({ status: "completed", output: { inputs: { "steps.optional.output": null } } });
  expect(run.steps[0]).toMatchObject({ status: "failed", output: null, error: { code: "TIMEOUT" } });
  expect(box.lines("ran")).toEqual(["next"]);
});

test.each([
  ["an item", { map: { over: numbers(9), concurrency: 8 }, on_error: "continue" }, "true"],
  ["a retry", { retry: { max: 9 }, on_error: "continue" }, "false"],
  ["a try", { gate: { run: "false", max_loops: 9 } }, "true"],
  ["a round", { repeat: { until: "false", max: 9 } }, "true"],
])("%s counts against max_units", async (_name, keys, script) => {
  const box = project({ budget: { max_units: 2 }, steps: [step("work", script, keys)] });
  expect(await box.json("run", "w.md")).toMatchObject({ status: "failed", error: { code: "BUDGET_EXCEEDED" } });
  expect(box.lines("ran")).toHaveLength(2);
});

test("a judge counts against max_tokens and not against max_units, and a raised budget lasts", async () => {
  const steps = [{ id: "a" }, { id: "b" }, step("c", BROKEN)];
  const body = "## a\n\nWork.\n\n### gate\n\nIt is good.\n\n## b\n\nWork more.\n";
  const box = project({ budget: { max_units: 4, max_tokens: 30 }, steps }, {}, body);
  const model = await useModel(box, () => PASS);
  const spent = await box.json("run", "w.md");
  expect(spent).toMatchObject({ error: { code: "BUDGET_EXCEEDED" }, usage: { units: 1, tokens: 30 } });
  await box.sh(spent.next);
  box.write({ mended: "" });
  expect(await box.json("resume")).toMatchObject({ status: "completed", usage: { units: 4, tokens: 45 } });
  expect(model.requests).toHaveLength(3);
});

test("a spent budget is what a map reports, even after failures that it tolerated", async () => {
  const keys = { map: { over: numbers(3), concurrency: 1 }, on_error: "continue" };
  const box = project({ budget: { max_units: 2 }, steps: [step("work", "[ $PAWL_ITEM = 2 ]; echo ok", keys)] });
  const { error, next } = await box.json("run", "w.md");
  expect(error.code).toBe("BUDGET_EXCEEDED");
  expect((await box.sh(next)).stdout).toBe('[null,null,"ok"]\n');
});

const handlers = [
  step("report", `${CONTEXT} >> reports; echo >> reports`, { if: "failed" }),
  step("tidy", "echo tidy", { if: "always" }),
];

test("if steps run last, once for each stop, and change neither the output nor the failure", async () => {
  const box = project([...handlers, step("work", `echo trouble >&2; ${BROKEN}; echo result`)]);
  expect(await box.json("run", "w.md")).toMatchObject({ status: "failed", error: { code: "NON_ZERO_EXIT" } });
  await box.run("resume");
  box.write({ mended: "" });
  const run = await box.json("resume");
  expect(run).toMatchObject({ status: "completed", output: "result" });
  expect(statuses(run)).toEqual({ report: "skipped", tidy: "completed", work: "completed" });
  expect(box.lines("ran").join(" ")).toBe("work report tidy work report tidy work tidy");
  const error = {
    code: "NON_ZERO_EXIT",
    message: expect.stringContaining("work"),
    tail: expect.stringContaining("trouble"),
  };
  expect(box.lines("reports").map((line) => JSON.parse(line).error)).toEqual([error, error]);
});

test.each([
  ["blocked", {}, [step("work", "true", { gate: { run: ["./missing"] } })]],
  ["failed", { budget: { max_units: 1 } }, [step("work"), step("more")]],
  ["failed", { outputs: { x: { from: "steps.work.output.x" } } }, [step("work", "echo {}", { output: {} })]],
])("if steps run when a run with %j stops %j", async (status, keys, steps) => {
  const box = project({ ...keys, steps: [...steps, ...handlers] });
  expect([(await box.json("run", "w.md")).status, box.lines("ran")]).toEqual([status, ["work", "report", "tidy"]]);
});

test("an if step that fails fails the run, and resume runs only that step", async () => {
  const box = project([step("work"), step("tidy", BROKEN, { if: "always" })]);
  expect(await box.json("run", "w.md")).toMatchObject({ status: "failed", output: null });
  box.write({ mended: "" });
  expect([(await box.json("resume")).output, box.lines("ran")]).toEqual(["work", ["work", "tidy", "tidy"]]);
});

test("a step that reads a param which was not given says how to give it", async () => {
  const box = project({
    params: { files: { type: "array" } },
    steps: [step("a", "true", { map: { over: "params.files" } })],
  });
  expect((await box.run("run", "w.md")).stderr).toContain("-p files=<value>");
});

test("one resume is enough for a run that was interrupted between a unit's failure and its stop", async () => {
  const passed = step("passed", "exit 1", { needs: [], on_error: "continue" });
  const box = project([passed, step("broken", BROKEN), step("slow", HOLD, { needs: [] })]);
  const running = await startUntil(box, 3);
  await until(async () => statuses(await box.json("status")).broken === "failed");
  await running.kill("SIGKILL");
  box.write({ mended: "", go: "" });
  expect((await box.json("resume")).status).toBe("completed");
  expect(box.lines("ran").sort()).toEqual(["broken", "broken", "passed", "slow"]);
});

test.each([{ max_tokens: 1000 }, { max_cost_usd: 5 }])("%o stops a model that reports no usage", async (budget) => {
  const box = project({ budget, steps: [{ id: "ask", map: { over: [1, 2], concurrency: 1 } }] }, {}, "## ask\n\nGo.\n");
  const server = await useModel(box, () => ({ text: "done", usage: { input: 0, output: 0 } }));
  const config = JSON.parse(box.read("pawl.yaml"));
  config.engines.scripted.prices = { input: 1, output: 1 };
  box.write({ "pawl.yaml": JSON.stringify(config) });
  const { error, usage } = await box.json("run", "w.md");
  expect([error.message, usage.costUsd]).toEqual([expect.stringContaining("cannot be enforced"), null]);
  expect(server.requests).toHaveLength(1);
});
