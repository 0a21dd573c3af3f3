import { expect, test } from "vitest";
import { outcome } from "../people/support.ts";
import { BROKEN, inGit, project, step } from "./project.ts";

test("mocks stand in for the steps that they name, the rest really runs, and a rerun takes no mock", async () => {
  const use = step("use", 'echo "got $GIVEN"', { env: { GIVEN: { from: "steps.costly.output" } } });
  const box = inGit(project([step("first"), step("costly", "echo real", { cleanup: "echo undo >> ran" }), use]));
  box.write({ "mock.yaml": "costly: mocked" });
  expect(await box.json("run", "w.md", "--mock", "mock.yaml")).toMatchObject({
    output: "got mocked",
    mocked: true,
    usage: { units: 2 },
  });
  expect((await box.json("rerun")).output).toBe("got real");
  expect(box.lines("ran")).toEqual(["first", "use", "costly", "use", "undo"]);
});

test("items, gates, questions and the steps of a child can be mocked, and a resume keeps the mocks", async () => {
  const box = project([
    step("each", 'echo "$PAWL_ITEM"', { map: { over: ["a", "b"] } }),
    step("gated", "echo real", { gate: { run: "false", human: true } }),
    step("breaks", BROKEN),
    { id: "group", steps: [{ id: "name", ask: "Name?" }] },
  ]);
  box.write({ "mock.yaml": "each[1]: mocked\ngated/gate: true\ngroup/name: Ada" });
  await box.run("run", "w.md", "--mock", "mock.yaml");
  box.write({ mended: "" });
  expect((await box.json("resume")).steps.map(({ output }: any) => output)).toEqual([
    ["a", "mocked"],
    "real",
    null,
    "Ada",
  ]);
});

test("a mock that names no step is refused before anything runs", async () => {
  const box = project([step("only")]);
  box.write({ "mock.yaml": "onyl: 1" });
  expect(await outcome(box, "run", "w.md", "--mock", "mock.yaml")).toMatchObject({
    code: 2,
    error: { code: "MOCK_INVALID" },
  });
  expect(await box.json("list")).toEqual([]);
});
