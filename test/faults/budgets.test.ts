// A call costs $1 and 1,000 tokens.
import { expect, test } from "vitest";
import { numbers, PASS, project, source, step, useModel } from "../flow/project.ts";
import type { Script } from "../support/model-server.ts";
import { type Sandbox, until } from "../support/pawl.ts";

const ASK = "## ask\n\nDescribe it.\n";
const DOLLAR = { text: "fine", usage: { input: 500, output: 500 } };
const asking = (items: number, keys: object = {}) => ({
  id: "ask",
  map: { over: numbers(items), concurrency: items, ...keys },
});

async function usePricedModel(box: Sandbox, script: Script = () => DOLLAR) {
  const server = await useModel(box, script);
  const config = JSON.parse(box.read("pawl.yaml"));
  config.engines.scripted.prices = { input: 1000, output: 1000 };
  box.write({ "pawl.yaml": JSON.stringify(config) });
  return server.requests;
}

test.each([
  [{ max_tokens: 2500 }, "--max-tokens", "100000"],
  [{ max_cost_usd: 2.5 }, "--max-cost-usd", "100"],
])("16 calls at once under %j make 3, and resume %s pays for none twice", async (budget, flag, more) => {
  const box = project({ budget, steps: [asking(16)] }, {}, ASK);
  const requests = await usePricedModel(box);
  const stopped = await box.json("run", "w.md");
  expect(stopped).toMatchObject({ error: { code: "BUDGET_EXCEEDED" }, usage: { tokens: 3000, costUsd: 3 } });
  expect([requests.length, stopped.next]).toEqual([3, expect.stringContaining(flag)]);
  expect(await box.json("resume", flag, more)).toMatchObject({ status: "completed", usage: { costUsd: 16 } });
  expect(requests).toHaveLength(16);
});

test("a budget with room lets a map run at its full width once one unit's cost is known", async () => {
  const box = project({ budget: { max_cost_usd: 100 }, steps: [asking(8)] }, {}, ASK);
  const requests = await usePricedModel(box, ({ index }) =>
    until(() => index === 0 || requests.length === 8).then(() => DOLLAR),
  );
  expect((await box.json("run", "w.md")).status).toBe("completed");
});

test("calls that were in flight at a kill are collected, though the first of them spends the budget", async () => {
  const box = project({ budget: { max_cost_usd: 3.5 }, steps: [asking(8)] }, {}, ASK);
  const dear = { text: "fine", usage: { input: 2500, output: 500 } };
  const requests = await usePricedModel(box, ({ index }) =>
    index === 0 ? DOLLAR : until(() => box.exists("go")).then(() => dear),
  );
  const running = box.start("run", "w.md");
  await until(() => requests.length === 4);
  await running.kill("SIGKILL");
  box.write({ go: "" });
  expect(await box.json("resume")).toMatchObject({
    error: { code: "BUDGET_EXCEEDED" },
    usage: { units: 4, costUsd: 10 },
  });
  expect(requests).toHaveLength(4);
});

test("a call that is cut short has an unknown cost, and is charged as a whole unit", async () => {
  const box = project({ budget: { max_cost_usd: 2.5 }, steps: [asking(5, { concurrency: 1 })] }, {}, ASK);
  const requests = await usePricedModel(box, ({ index }) => (index === 1 ? { drop: true, text: "Half" } : DOLLAR));
  expect(await box.json("run", "w.md")).toMatchObject({
    error: { code: "BUDGET_EXCEEDED", message: expect.stringContaining("cut short") },
    usage: { units: 2, tokens: 2000, costUsd: null, cutShort: 1 },
  });
  expect(requests).toHaveLength(3);
});

test("calls that only ever time out do not go on under a budget as if they were free", async () => {
  const steps = [{ ...asking(5), timeout: "2s", on_error: "continue" }];
  const box = project({ budget: { max_cost_usd: 100 }, steps }, {}, ASK);
  const requests = await usePricedModel(box, () => ({ hang: true }));
  const { error } = await box.json("run", "w.md");
  expect([error.code, error.message, requests.length]).toEqual([
    "BUDGET_EXCEEDED",
    expect.stringContaining("cut short"),
    1,
  ]);
});

test("a call that a cancel cuts short has an unknown cost", async () => {
  const box = project([{ id: "ask" }], {}, ASK);
  const requests = await usePricedModel(box, () => ({ hang: true }));
  box.start("run", "w.md");
  await until(async () => requests.length === 1 && (await box.json("status")).steps[0].active?.length === 1);
  const { id } = await box.json("status");
  expect((await box.json("cancel", id)).usage).toMatchObject({ costUsd: null, cutShort: 1 });
  await requests[0].closed;
});

test("max_units is exact over a queued map of children", async () => {
  const steps = [{ id: "each", uses: "./kid.md", map: { over: numbers(8), queue: "default", concurrency: 8 } }];
  const box = project({ budget: { max_units: 6 }, steps }, { kid: ["a", "b", "c", "d"].map((id) => step(id)) });
  box.start("worker");
  expect((await box.json("run", "w.md", "--queue", "default")).error.code).toBe("BUDGET_EXCEEDED");
  expect(box.lines("ran")).toHaveLength(6);
  expect(await box.json("resume", "--max-units", "32")).toMatchObject({ status: "completed", usage: { units: 32 } });
});

test.each([
  ["calls", {}],
  ["children", { uses: "./kid.md" }],
])("a cost holds over a queued map of %s, on a worker with one seat", async (_name, keys) => {
  const steps = [{ ...asking(8, { queue: "default" }), ...keys }];
  const box = project({ budget: { max_cost_usd: 4.5 }, steps }, {}, "uses" in keys ? "" : ASK);
  box.write({ "kid.md": source([{ id: "ask" }, { id: "more" }], `${ASK}\n## more\n\nSay more.\n`) });
  const requests = await usePricedModel(box);
  box.start("worker", "--concurrency", "1");
  const { error, usage } = await box.json("run", "w.md", "--queue", "default");
  expect([error.code, usage.costUsd, requests.length]).toEqual(["BUDGET_EXCEEDED", 5, 5]);
});

test("streams that are always cut before their usage do not go on as if they were free", async () => {
  const box = project({ budget: { max_cost_usd: 1000 }, steps: [asking(16)] }, {}, ASK);
  const requests = await usePricedModel(box, () => ({ drop: true, text: "Half" }));
  expect(await box.json("run", "w.md")).toMatchObject({
    error: { code: "BUDGET_EXCEEDED", message: expect.stringContaining("cut short") },
    usage: { costUsd: null, cutShort: 3 },
  });
  expect(requests).toHaveLength(3);
});

test("a long stream that is cut is charged by its length, though all earlier calls were small", async () => {
  const box = project({ budget: { max_tokens: 2500 }, steps: [asking(2, { concurrency: 1 })] }, {}, ASK);
  const requests = await usePricedModel(box, ({ index }) =>
    index === 0 ? "fine" : { drop: true, text: "word".repeat(3000) },
  );
  expect((await box.json("run", "w.md")).error.code).toBe("BUDGET_EXCEEDED");
  expect((await box.json("resume")).error.code).toBe("BUDGET_EXCEEDED");
  expect(requests).toHaveLength(2);
});

test("a failed call whose usage is never told has an unknown cost", async () => {
  const box = project([{ id: "ask" }], {}, ASK);
  const events = [{ choices: [{ delta: { content: "Half" }, finish_reason: "length" }] }, "[DONE]"];
  await usePricedModel(box, () => ({ events }));
  expect(await box.json("run", "w.md")).toMatchObject({ status: "failed", usage: { costUsd: null } });
});

test.each([
  ["a judge", {}, {}],
  ["a command and a judge", { run: "true" }, {}],
  ["a command and a judge, one at a time", { run: "true" }, { concurrency: 1 }],
  ["a judge, on a queue", {}, { queue: "default" }],
])("a budget that covers some items pays for their work and their verdicts, under %s", async (_name, checks, map) => {
  const steps = [{ ...asking(16, map), gate: { each: true, ...checks } }];
  const box = project({ budget: { max_cost_usd: 8 }, steps }, {}, `${ASK}\n### gate\n\nIt is vivid.\n`);
  const isJudge = ({ text }: { text: string }) => text.includes("It is vivid.") && text.includes("fine");
  const requests = await usePricedModel(box, (request) => (isJudge(request) ? { ...DOLLAR, text: PASS } : DOLLAR));
  const where = "queue" in map && box.start("worker") ? ["--queue", "default"] : [];
  expect((await box.json("run", "w.md", ...where)).error.code).toBe("BUDGET_EXCEEDED");
  expect([requests.length, requests.filter(isJudge).length]).toEqual([8, 4]);
  expect(await box.json("resume", "--max-cost-usd", "32")).toMatchObject({
    status: "completed",
    usage: { costUsd: 32 },
  });
});
