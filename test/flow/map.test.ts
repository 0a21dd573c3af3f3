import { expect, test } from "vitest";
import { until } from "../support/pawl.ts";
import { awaits, BROKEN, gives, HOLD, inGit, numbers, project, startUntil, step, useModel } from "./project.ts";

// Prints its item, and fails on "x".
const ECHO = '[ "$PAWL_ITEM" != x ]; echo "$PAWL_ITEM"';
const tolerant = { on_error: "continue" };
const json = { unit: { output: {} } };
const ballots = [{ v: 1, why: "a" }, { v: 2 }, { v: 1, why: "b" }];

test.each([
  ["an empty list", { over: [] }, {}, []],
  ["duplicate and null items", { over: ["a", null, "a"] }, {}, ["a", "null", "a"]],
  ["a failed item", { over: ["a", "x"] }, {}, "NON_ZERO_EXIT"],
  ["a tolerated item", { over: ["x", "a"] }, tolerant, [null, "a"]],
  ["only tolerated items", { over: ["x", "x"] }, tolerant, "NON_ZERO_EXIT"],
  ["a result that fits", { over: [1], ...json }, { output: { type: "array" } }, [1]],
  ["a result that misses", { over: [1], ...json }, { output: { type: "array", minItems: 2 } }, "VALIDATION_ERROR"],
  ["a vote", { over: ["a", "b", "b"], reducer: "vote" }, {}, "b"],
  [
    "keys in another order",
    { over: ["1", '{"a":1,"b":2}', '{"b":2,"a":1}'], reducer: "vote", ...json },
    {},
    { a: 1, b: 2 },
  ],
  ["abstentions", { over: ["x", "x", "a"], reducer: "vote" }, tolerant, "a"],
  ["a tie", { over: ["a", "b", "x"], reducer: "vote" }, tolerant, "VOTE_TIED"],
  ["a vote on a key", { over: ballots, reducer: { vote: "v" }, ...json }, {}, { winner: 1, results: ballots }],
  ["a ballot without the key", { over: ballots, reducer: { vote: "why" }, ...json }, {}, "VOTE_FAILED"],
  ["a vote on nothing", { over: "steps.none.output", reducer: "vote" }, {}, "VOTE_FAILED"],
  ["something that is no list", { over: "steps.text.output" }, tolerant, "MAP_INVALID"],
])("a map with %s", async (_name, map, keys, expected) => {
  const box = project([gives("none", []), gives("text", "abc"), step("each", ECHO, { map, ...keys })]);
  const run = await box.json("run", "w.md");
  expect(run.error?.code ?? run.output).toEqual(expected);
});

test("the window slides past a slow item, and results keep the order of the items", async () => {
  const script = `[ $PAWL_ITEM != a ] || ${awaits("d")}; touch $PAWL_ITEM; echo $PAWL_ITEM_INDEX$PAWL_ITEM`;
  const box = project([step("each", script, { map: { over: ["a", "b", "c", "d"], concurrency: 2 } })]);
  expect((await box.json("run", "w.md")).output).toEqual(["0a", "1b", "2c", "3d"]);
});

// Prints how many items are in flight, once the test has seen the window fill.
const COUNT = `touch busy.$PAWL_ITEM; ${HOLD}; sleep 0.05; ls busy.* | wc -l; rm busy.$PAWL_ITEM`;
const widest = (run: any) => Math.max(...run.output.map(Number));

test.each([
  [4, undefined, {}],
  [6, 6, {}],
  [3, undefined, { defaultMapConcurrency: 3 }],
  [2, 6, { maxConcurrency: 2 }],
])("%i items run at once with concurrency %s and the settings %j", async (width, concurrency, workflow) => {
  const box = project([step("each", COUNT, { map: { over: numbers(8), concurrency } })]);
  box.write({ "pawl.yaml": JSON.stringify({ workflow }) });
  const running = await startUntil(box, width);
  await until(() => numbers(width).every((item) => box.exists(`busy.${item}`)));
  box.write({ go: "" });
  expect(widest((await running.done).json)).toBe(width);
});

test("the machine that resumes a run can narrow it", async () => {
  const box = project([step("first", BROKEN), step("each", COUNT, { map: { over: numbers(4) } })]);
  await box.run("run", "w.md");
  box.write({ mended: "", go: "", "pawl.yaml": "workflow: { maxConcurrency: 1 }" });
  expect(widest(await box.json("resume"))).toBe(1);
});

test("a failure stops new items, and those in flight finish and are kept", async () => {
  const script = `if [ $PAWL_ITEM = 0 ]; then ${BROKEN}; else ${HOLD}; fi`;
  const box = project([step("each", script, { map: { over: numbers(5), concurrency: 2 } })]);
  const running = await startUntil(box, 2);
  await until(() => running.stderr.includes("failed"));
  box.write({ go: "" });
  expect((await running.done).json.steps[0].items).toEqual({ total: 5, done: 2, failed: 1 });
  box.write({ mended: "", ran: "" });
  expect((await box.json("resume")).steps[0].items).toEqual({ total: 5, done: 5, failed: 0 });
  expect(box.lines("ran").sort()).toEqual(["each:0", "each:2", "each:3", "each:4"]);
});

test("resume lets those who abstained break a tie", async () => {
  const script = `[ $PAWL_ITEM_INDEX != 2 ] || ${BROKEN}; echo $PAWL_ITEM`;
  const box = project([step("each", script, { map: { over: ["a", "b", "b"], reducer: "vote" }, ...tolerant })]);
  const { next } = await box.json("run", "w.md");
  box.write({ mended: "", ran: "" });
  expect([(await box.sh(next)).stdout, box.lines("ran")]).toEqual(["b\n", ["each:b"]]);
});

test("a map starts no more items once its results are past the limit", async () => {
  // A NUL takes six bytes in JSON.
  const box = project([step("each", "head -c 12000000 /dev/zero", { map: { over: numbers(9), concurrency: 1 } })]);
  const { error, next } = await box.json("run", "w.md");
  expect([error.code, box.lines("ran").length]).toEqual(["MAP_TOO_LARGE", 3]);
  expect([error.message, next]).toEqual([expect.stringContaining("200 MiB"), expect.stringContaining("pawl rerun")]);
});

test("a list past the limit is refused before its first item, and rerun takes a raised limit", async () => {
  const box = inGit(project([gives("list", numbers(4)), step("each", "true", { map: { over: "steps.list.output" } })]));
  box.write({ "pawl.yaml": "limits: { mapItems: 3 }" });
  const { error, next } = await box.json("run", "w.md");
  expect([error.code, box.lines("ran")]).toEqual(["MAP_TOO_LARGE", ["list"]]);
  box.write({ "pawl.yaml": "limits: { mapItems: 4 }" });
  expect([(await box.sh(next)).code, box.lines("ran").length]).toEqual([0, 5]);
});

test("a vote polls several engines, each within its own concurrency", async () => {
  const map = { over: ["one", "two", "two", "two"], reducer: "vote" };
  const box = project([{ id: "ask", map, engine: { from: "item" } }], {}, "## ask\n\nWho are you?\n");
  let open = 0;
  const server = await useModel(box, async ({ body }) => {
    if (body.model === "first") return "first";
    const beside = open++;
    await new Promise((resolve) => setTimeout(resolve, 30));
    open--;
    return `second, beside ${beside}`;
  });
  const engine = (model: string) => ({ kind: "llm", endpoint: server.openai, model, concurrency: 1 });
  box.write({ "pawl.yaml": JSON.stringify({ engines: { one: engine("first"), two: engine("second") } }) });
  expect(await box.json("run", "w.md")).toMatchObject({ output: "second, beside 0", usage: { units: 4, tokens: 60 } });
});

test("blank lines before a model's reply do not split a vote", async () => {
  const box = project([{ id: "ask", map: { over: numbers(3), reducer: "vote" } }], {}, "## ask\n\nIs it so?\n");
  await useModel(box, ({ index }) => ["yes", "\n \nyes", "no"][index] as string);
  expect((await box.json("run", "w.md")).output).toBe("yes");
});
