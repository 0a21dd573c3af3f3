import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import type { Sandbox } from "../support/pawl.ts";
import { project, statuses, step, useModel } from "./project.ts";

function dryRun(box: Sandbox, mock: object) {
  box.write({ "mock.json": JSON.stringify(mock) });
  return box.run("run", "w.md", "--dry-run", "--mock", "mock.json", "--json");
}

test("a dry run walks the whole tree, and starts, calls, waits for and stores nothing", async () => {
  const steps = [
    step("files", "ls", { output: "lines" }),
    { id: "review", map: { over: "steps.files.output" }, gate: { each: true, run: "touch ran" } },
    { id: "nap", wait: "1d" },
    { id: "ask", wait: { signal: "ship" }, output: { type: "boolean" } },
    { id: "sub", uses: "./child.md" },
  ];
  const output = { type: "object", properties: { level: { enum: ["low", "high"] } }, required: ["level"] };
  const box = project(
    steps,
    { child: [step("rate", "false", { output })] },
    "## review\n\nRead.\n\n### gate\n\nGood.\n",
  );
  const model = await useModel(box, () => "paid");
  const { code, json } = await box.run("run", "w.md", "--dry-run", "--json");
  expect([code, json.output, json.next]).toEqual([0, { level: "low" }, null]);
  expect(Object.values(statuses(json))).toEqual(Array(5).fill("completed"));
  expect([box.exists("ran"), model.requests, existsSync(box.home)]).toEqual([false, [], false]);
});

test("a dry run needs no engine, and mocks in YAML steer its routes", async () => {
  const route = { input: "steps.triage.output", when: [{ match: "bug", step: "fix" }], default: "end" };
  const box = project([{ id: "triage" }, { id: "choose", route }, step("fix")], {}, "## triage\n\nWhat is it?\n");
  box.write({ "mock.yaml": "triage: bug\nfix: fixed\n" });
  expect(statuses(await box.json("run", "w.md", "--dry-run")).fix).toBe("skipped");
  expect((await box.run("run", "w.md", "--dry-run", "--mock", "mock.yaml")).stdout).toBe("fixed\n");
});

test("what happens in a child is told before the end of the step that ran it", async () => {
  const steps = ["a", "b", "c"].map((id) => ({ id, uses: "./child.md" }));
  const { stderr } = await project(steps, { child: [step("inner")] }).run("run", "w.md", "--dry-run");
  expect(stderr.match(/(?<=✓ )\S+/g)).toEqual(["a/inner", "a", "b/inner", "b", "c/inner", "c"]);
});

const KINDS: Record<string, object> = {
  plain: { run: "true" },
  typed: { run: "true", output: { type: "integer" } },
  anchored: { run: "true", output: { $ref: "#n", $defs: { n: { $anchor: "n", type: "integer" } } } },
  retried: { run: "true", retry: { max: 50 } },
  map: { run: "true", map: { over: [1, 2, 3] }, on_error: "continue" },
  lists: { run: "true", map: { over: [1, 2], unit: { output: "lines" } } },
  vote: { run: "true", map: { over: [1, 2, 3], reducer: "vote" } },
  gated: { run: "true", gate: { run: "true", max_loops: 3 } },
  each: { run: "true", map: { over: [1, 2] }, gate: { run: "true", each: true, max_loops: 2 } },
  loop: { run: "true", repeat: { until: "true", max: 3 } },
  signal: { wait: { signal: "go" } },
  sleep: { wait: "1h" },
  child: { uses: "./child.md" },
  children: { uses: "./child.md", map: { over: [1, 2] } },
};
const ofKind = (kind: string) => project([{ id: "s", ...KINDS[kind] }], { child: [step("inner")] });
const fails = { $fail: "timeout" };

test.each([
  ["plain", { s: null }, null],
  ["plain", { s: ["a"] }, ["a"]],
  ["typed", { s: "text" }, "VALIDATION_ERROR"],
  ["anchored", {}, "VALIDATION_ERROR"],
  ["anchored", { s: 1 }, 1],
  ["retried", { s: fails }, "TIMEOUT"],
  ["map", { s: "all" }, ["all", "all", "all"]],
  ["map", { s: ["a", fails] }, ["a", null, null]],
  ["map", { s: "all", "s[2]": "last" }, ["all", "all", "last"]],
  ["lists", { s: ["a", "b"], "s[1]": [] }, [["a", "b"], []]],
  ["vote", {}, "(s)"],
  ["vote", { s: ["a", "b", "c"] }, "VOTE_TIED"],
  ["gated", { "s/gate": false }, "GATE_REJECTED"],
  ["gated", { s: "first", "s@2": "second", "s/gate": ["too short", true] }, "second"],
  ["gated", { s: "later", "s@1": "first" }, "first"],
  ["gated", { s: "later", "s@1": "first", "s@1/gate": false }, "later"],
  ["each", { s: "first", "s@2": "second", "s[1]/gate": [false, true] }, ["first", "second"]],
  ["loop", { s: "once" }, ["once"]],
  ["loop", { s: "any", "s#2": "second", "s/until": [false, false, true] }, ["any", "second"]],
  ["loop", { "s/until": false }, "REPEAT_EXHAUSTED"],
  ["signal", { s: { ok: true } }, { ok: true }],
  ["child", { s: "whole" }, "whole"],
  ["child", { s: fails }, "TIMEOUT"],
  ["children", { "s/inner": "inside", "s[0]": "whole" }, ["whole", "inside"]],
])("a %s step with the mocks %j gives %j", async (kind, mock, expected) => {
  const { code, json } = await dryRun(ofKind(kind), mock);
  expect([json.error?.code ?? json.output, code]).toEqual([expected, json.error ? 1 : 0]);
});

test.each([
  ["plain", { z: 1 }],
  ["plain", { "s[0]": 1 }],
  ["plain", { "s#1": 1 }],
  ["plain", { "s@2": 1 }],
  ["plain", { "s/gate": true }],
  ["plain", { s: { $fail: "boredom" } }],
  ["map", { s: [{ $fail: "boredom" }] }],
  ["map", { "s[01]": 1 }],
  ["gated", { "s/gate": 1 }],
  ["gated", { "s/gate": [] }],
  ["loop", { "s#0": 1 }],
  ["signal", { s: fails }],
  ["sleep", { s: 1 }],
  ["child", { "s/outer": 1 }],
  ["children", { "s[0]/inner": 1 }],
])("on a %s step the mock %j, which could have no effect, is refused", async (kind, mock) => {
  const { code, json } = await dryRun(ofKind(kind), mock);
  expect([code, json.error?.code]).toEqual([2, "MOCK_INVALID"]);
});
