import { expect, test } from "vitest";
import { fromRun, inGit, MARK, project, source, step, useModel } from "./project.ts";

test("a command's arguments are filled at run time, in its own text alone", async () => {
  const fix = {
    id: "fix",
    map: { over: "steps.list.output" },
    uses: "commands/fix",
    with: { arguments: { from: "item" } },
  };
  const box = project([step("list", "echo '12 $& high'", { output: "lines" }), fix], {}, "## fix\n\nKeep $2 as it is.");
  box.write({ ".pawl/commands/fix.md": "Fix issue $1, with all of: $ARGUMENTS" });
  const model = await useModel(box, () => "Done");
  expect((await box.json("run", "w.md")).output).toEqual(["Done"]);
  expect(JSON.stringify(model.requests[0])).toContain("Fix issue 12, with all of: 12 $& high\\n\\nKeep $2 as it is.");
});

test("the tries after the first go to the model that the gate escalates to, which a rerun tells from another", async () => {
  const plan = (model: string) => [
    { id: "fix", gate: { run: `${MARK}; ${fromRun(2)}`, max_loops: 2, escalate: { model } } },
  ];
  const box = inGit(project(plan("large"), {}, "## fix\n\nFix it."));
  const model = await useModel(box, ({ index }) => ["One", "Two", "Three"][index] as string);
  expect((await box.json("run", "w.md")).output).toBe("Two");
  box.write({ "w.md": source(plan("larger"), "## fix\n\nFix it.") });
  expect((await box.json("rerun")).output).toBe("Three");
  expect(model.requests.map(({ body }) => body.model)).toEqual(["m", "large", "larger"]);
});

test("a placeholder that the run's arguments leave empty is told of", async () => {
  const compare = { id: "compare", uses: "commands/compare", with: { arguments: { from: "steps.one.output" } } };
  const box = project([step("one"), compare]);
  box.write({ ".pawl/commands/compare.md": "Compare $1 with $2." });
  await useModel(box, () => "Done");
  expect((await box.run("run", "w.md")).stderr).toContain("gives nothing for the command's $2");
});
