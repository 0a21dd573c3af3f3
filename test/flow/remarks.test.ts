import { expect, test } from "vitest";
import { BROKEN, project, step } from "./project.ts";

const shows = (id: string, script = "true", keys = {}) =>
  step(id, `${script}; node -p 'require(process.env.PAWL_CONTEXT).remark ?? "none"'`, keys);
const outputs = (run: any) => run.steps.map(({ output }: any) => output);

test("an approval's remark goes to the next step that works, and to no other", async () => {
  const skipped = shows("skipped", "true", { when: { input: "steps.plan.output", equals: "never" } });
  const box = project([
    shows("plan", "true", { gate: { human: true } }),
    skipped,
    { id: "build", steps: [shows("inner")] },
    shows("last"),
  ]);
  const { id } = await box.json("run", "w.md");
  expect(outputs(await box.json("approve", id, "-m", "Keep it small"))).toEqual([
    "none",
    null,
    "Keep it small",
    "none",
  ]);
});

test("a resume's hint goes to the step that had failed, and not to those after a later wait", async () => {
  const group = { id: "group", steps: [shows("done"), shows("fix", BROKEN)] };
  const box = project([shows("first"), group, { id: "ask", ask: "Go?" }, shows("last")]);
  const { id } = await box.json("run", "w.md");
  box.write({ mended: "" });
  await box.run("resume", "-m", "Look in lib/");
  expect(outputs(await box.json("answer", id, "yes"))).toEqual(["none", "Look in lib/", "yes", "none"]);
});
