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

test("whoever lacks an earlier conversation is told its prompt and its result, as after a rerun", async () => {
  const body = (task: string) => `## read\n\nRead it.\n\n## plan\n\nPlan it.\n\n## write\n\n${task}`;
  const steps = [
    { id: "read", model: "large" },
    { id: "plan", conversation: "read" },
    { id: "write", conversation: "plan" },
  ];
  const box = inGit(project(steps, {}, body("Write it.")));
  const model = await useModel(box, ({ index }) => `Reply ${index}`);
  await box.run("run", "w.md");
  box.write({ "w.md": source(steps, body("Write it well.")) });
  expect((await box.json("rerun")).output).toBe("Reply 3");
  expect(model.requests[3]?.text).toMatch(/Read it.*Reply 0.*Plan it.*Reply 1.*Write it well/s);
  expect(model.requests.map(({ body }) => body.model)).toEqual(Array(4).fill("large"));
});

test("a model finds a person's remark in its prompt", async () => {
  const box = project([step("plan", "true", { gate: { human: true } }), { id: "build" }], {}, "## build\n\nBuild it.");
  const model = await useModel(box, () => "Built");
  await box.run("approve", (await box.json("run", "w.md")).id, "-m", "Keep it small");
  expect(model.requests[0]?.text).toMatch(/A message from the person.*Keep it small/s);
});

test("a placeholder that the run's arguments leave empty is told of", async () => {
  const compare = { id: "compare", uses: "commands/compare", with: { arguments: { from: "steps.one.output" } } };
  const box = project([step("one"), compare]);
  box.write({ ".pawl/commands/compare.md": "Compare $1 with $2." });
  await useModel(box, () => "Done");
  expect((await box.run("run", "w.md")).stderr).toContain("gives nothing for the command's $2");
});
