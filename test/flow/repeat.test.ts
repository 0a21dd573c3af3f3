import { expect, test } from "vitest";
import { BROKEN, fromRun, project, step } from "./project.ts";

const ROUND = "grep -c work ran";

test.each([
  ["passes at once", { until: "true", max: 3 }, []],
  ["passes after two rounds", { until: fromRun(2), max: 3 }, ["1", "2"]],
  ["passes after the last round", { until: fromRun(3), max: 3 }, ["1", "2", "3"]],
  ["never passes", { until: "false", max: 3 }, "REPEAT_EXHAUSTED"],
  ["cannot start", { until: ["./missing"], max: 3 }, "CHECK_FAILED"],
])("a loop whose check %s", async (_name, repeat, expected) => {
  const run = await project([step("work", ROUND, { repeat })]).json("run", "w.md");
  expect(run.error?.code ?? run.output).toEqual(expected);
});

test("at max, resume checks again, and then grants as many rounds more", async () => {
  const box = project([step("work", ROUND, { repeat: { until: BROKEN, max: 2 } })]);
  expect((await box.json("run", "w.md")).usage.units).toBe(2);
  expect(await box.json("resume")).toMatchObject({ status: "failed", usage: { units: 4 } });
  box.write({ mended: "" });
  expect((await box.json("resume")).output).toEqual(["1", "2", "3", "4"]);
});

test("a mistyped until costs one round, and resume grants the rest", async () => {
  const box = project([step("work", ROUND, { repeat: { until: "tset -e done", max: 3 } })]);
  expect(await box.json("run", "w.md")).toMatchObject({ error: { code: "UNTIL_NOT_RUN" }, usage: { units: 1 } });
  expect(await box.json("resume")).toMatchObject({ error: { code: "REPEAT_EXHAUSTED" }, usage: { units: 3 } });
});

test("each round has its own gate tries", async () => {
  const gate = { max_loops: 2, run: `[ $(($(${ROUND}) % 2)) = 0 ]` };
  const box = project([step("work", ROUND, { gate, repeat: { until: fromRun(4), max: 2 } })]);
  expect((await box.json("run", "w.md")).output).toEqual(["2", "4"]);
});

test("with uses, each round is a new child run, and resume goes on inside the round that failed", async () => {
  const child = [step("work", ROUND), step("verify", `[ $(${ROUND}) = 1 ] || ${BROKEN}; ${ROUND}`)];
  const box = project([{ id: "loop", uses: "./child.md", repeat: { until: "grep -c work ran | grep 3", max: 5 } }], {
    child,
  });
  expect((await box.json("run", "w.md")).error.message).toMatch(/^Step loop: Round 2: Step verify/);
  box.write({ mended: "" });
  expect(await box.json("resume")).toMatchObject({ output: ["1", "2", "3"], usage: { units: 7 } });
});
