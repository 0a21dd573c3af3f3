import { expect, test } from "vitest";
import { BROKEN, CONTEXT, fromRun, MARK, numbers, PASS, project, reject, statuses, step, useModel } from "./project.ts";

const RUBRIC = "## work\n\nDo the work.\n\n### gate\n\nIt is thorough.\n";

test("the schema, the command and the judge check in order, and each reason reaches the next try", async () => {
  const script = `${CONTEXT} >> contexts; echo >> contexts; if ${fromRun(2)}; then grep -c work ran; else echo junk; fi`;
  const gate = { max_loops: 5, run: `echo check >> ran; echo too early; ${fromRun(3)}` };
  const box = project([step("work", script, { output: { type: "integer" }, gate })], {}, RUBRIC);
  const judge = await useModel(box, ({ index }) => (index === 0 ? reject("too shallow") : PASS));
  expect(await box.json("run", "w.md")).toMatchObject({ output: 4, usage: { units: 4 }, steps: [{ try: 4 }] });
  expect(box.lines("ran")).toEqual(["work", "work", "check", "work", "check", "work", "check"]);
  expect(judge.requests).toHaveLength(2);
  expect(box.lines("contexts").map((line) => JSON.parse(line).feedback)).toEqual([
    null,
    ...["JSON", "too early", "too shallow"].map((reason) => expect.stringContaining(reason)),
  ]);
});

test("a gate's command finds the result and the inputs in its context", async () => {
  const gate = { run: `${CONTEXT} > seen` };
  const box = project([step("a"), step("work", "echo result", { inputs: ["steps.a.output"], gate })]);
  await box.run("run", "w.md");
  expect(JSON.parse(box.read("seen"))).toMatchObject({ output: "result", inputs: { "steps.a.output": "a" } });
});

test("with no tries left the run fails, and each resume checks again before it grants as many more", async () => {
  const gate = { max_loops: 2, run: `echo check >> ran; ${fromRun(5)}` };
  const box = project([step("work", "true", { gate, on_error: "continue" }), step("after")]);
  const tried = ["work", "check"];
  expect((await box.json("run", "w.md")).error.code).toBe("GATE_REJECTED");
  expect((await box.json("resume")).error.message).toContain("after 4 tries");
  expect((await box.json("resume")).status).toBe("completed");
  expect(box.lines("ran")).toEqual([tried, tried, "check", tried, tried, "check", tried, "after"].flat());
});

test("a unit's id differs by try, and stays the same across retries", async () => {
  const script = `echo $PAWL_UNIT_ID $PAWL_ATTEMPT >> ids; ${fromRun(2)}`;
  const box = project([step("work", script, { retry: { max: 1 }, gate: { max_loops: 2, run: fromRun(3) } })]);
  await box.run("run", "w.md");
  const [first, retried, second] = box.lines("ids").map((line) => line.split(" "));
  expect([first?.[1], retried, second?.[1]]).toEqual(["1", [first?.[0], "2"], "1"]);
  expect(second?.[0]).not.toBe(first?.[0]);
});

test.each([
  ["a unit that fails", step("work", "false")],
  ["an exec step", { id: "work", exec: { command: ["sh", "-c", MARK] } }],
])("%s is not looped", async (_name, work) => {
  const box = project([{ ...work, gate: { max_loops: 3, run: "false" } }]);
  expect([(await box.json("run", "w.md")).status, box.lines("ran")]).toEqual(["failed", ["work"]]);
});

test("the judge sees what the unit was given, and the diff since the first try began", async () => {
  const script = "echo try$(wc -l < ran | tr -d ' ') >> notes; echo my-result";
  const steps = [
    step("a", "echo earlier > before; echo my-input"),
    step("work", script, { inputs: ["steps.a.output"] }),
  ];
  const box = project([steps[0], { ...steps[1], gate: { max_loops: 2 } }], {}, RUBRIC);
  await box.sh("git init -q");
  const judge = await useModel(box, ({ index }) => (index === 0 ? reject("again") : PASS));
  expect((await box.json("run", "w.md")).status).toBe("completed");
  for (const part of ["It is thorough.", "my-input", "my-result", "+try2\n+try3"]) {
    expect(judge.requests[1]?.text).toContain(part);
  }
  expect(judge.requests[1]?.text).not.toContain("+earlier");
});

test.each([
  ["babbles", '{"complete": "yes"}', 4, "JUDGE_FAILED"],
  ["is refused", { status: 401, error: "bad key" }, 1, "AUTH"],
])("a judge that %s blocks the run, and resume asks it about the kept work", async (_name, reply, asked, why) => {
  const box = project([step("work", "echo kept", { on_error: "continue" }), step("after")], {}, RUBRIC);
  const judge = await useModel(box, () => (box.exists("mended") ? PASS : reply));
  const { code, json } = await box.run("run", "w.md", "--json");
  expect([code, json.status, json.error.code, judge.requests.length]).toEqual([3, "blocked", why, asked]);
  box.write({ mended: "" });
  expect([(await box.json("resume")).status, box.lines("ran")]).toEqual(["completed", ["work", "after"]]);
});

test("a gate's command that cannot start blocks the run, and uses no try", async () => {
  const box = project([step("work", "true", { gate: { run: ["./check"], max_loops: 3 } })]);
  expect(await box.json("run", "w.md")).toMatchObject({ status: "blocked", error: { code: "CHECK_FAILED" } });
  box.write({ check: "#!/bin/sh\n" });
  expect([(await box.json("resume")).status, box.lines("ran")]).toEqual(["completed", ["work"]]);
});

test("a gate on a whole map runs every item again", async () => {
  const gate = { max_loops: 2, run: `${CONTEXT} > seen; [ $(wc -l < ran) -gt 2 ]` };
  const box = project([step("work", "echo $PAWL_ITEM", { map: { over: ["a", "b"] }, gate })]);
  expect(await box.json("run", "w.md")).toMatchObject({ output: ["a", "b"], usage: { units: 4 } });
  expect(JSON.parse(box.read("seen")).output).toEqual(["a", "b"]);
});

test("with each, a judge's rejection repeats only that item, with the reason", async () => {
  const box = project(
    [{ id: "work", map: { over: ["pear", "plum"] }, gate: { each: true, max_loops: 2 } }],
    {},
    RUBRIC,
  );
  await useModel(box, ({ text }) => {
    if (!text.includes("You are the judge")) return text.includes("not ripe") ? "second" : "first";
    return text.includes("plum") && !text.includes("\nsecond\n") ? reject("not ripe") : PASS;
  });
  expect(await box.json("run", "w.md")).toMatchObject({ output: ["first", "second"], usage: { units: 3, tokens: 90 } });
});

test("with each, gate commands wait until no item is running", async () => {
  const script = "touch busy.$PAWL_ITEM; sleep 0.0$PAWL_ITEM; rm busy.$PAWL_ITEM";
  const gate = { each: true, max_loops: 2, run: `ls | grep busy >> overlaps || true; ${fromRun(2)}` };
  const box = project([step("work", script, { map: { over: numbers(6), concurrency: 3 }, gate })]);
  expect(await box.json("run", "w.md")).toMatchObject({ status: "completed", usage: { units: 12 } });
  expect(box.read("overlaps")).toBe("");
});

const picky = (keys: object) =>
  step("work", "echo $PAWL_ITEM", {
    map: { over: ["a", "b"] },
    gate: { each: true, max_loops: 2, run: `[ $PAWL_ITEM = a ] || ${BROKEN}` },
    ...keys,
  });

test("with each, an item out of tries is a failed item, and resume checks its kept result", async () => {
  const box = project([picky({})]);
  expect((await box.json("run", "w.md")).steps[0].failures).toMatchObject([{ item: "b" }]);
  box.write({ mended: "" });
  expect(await box.json("resume")).toMatchObject({ output: ["a", "b"], usage: { units: 3 } });
  expect((await project([picky({ on_error: "continue" })]).json("run", "w.md")).output).toEqual(["a", null]);
});

test("with each, the step's schema is checked once, after reducing", async () => {
  const box = project([picky({ on_error: "continue", output: { type: "array", items: { type: "string" } } })]);
  const run = await box.json("run", "w.md");
  expect([statuses(run), run.error.code, run.usage.units]).toEqual([{ work: "failed" }, "VALIDATION_ERROR", 3]);
});

test("a check whose pipe would hide its failure is refused", async () => {
  const gated = (id: string, run: string, keys = {}) => step(id, "true", { gate: { run }, ...keys });
  const box = project([
    gated("a", "npm test 2>&1 | head -n 20\n"),
    step("b", "true", { repeat: { until: "make check |head |tee log", max: 2 } }),
    gated("c", "npm test | head", { shell: "bash" }),
    gated("d", 'test -z "$(git status -s | head -n 1)"'),
    gated("e", "cat log | tail -n 1 | grep -q ok"),
    gated("g", "npm test | tail"),
    gated("f", "test -e done || cat missing"),
  ]);
  const { error } = await box.json("run", "w.md");
  expect(error.problems.map(({ message }: any) => message.split(" ")[0])).toEqual([
    "steps[0].gate.run",
    "steps[1].repeat.until",
  ]);
});

test("a check that fails before `| tail` rejects the result", async () => {
  const box = project([step("a", "true", { gate: { run: "false | tail" } })]);
  expect((await box.json("run", "w.md")).error.code).toBe("GATE_REJECTED");
});
