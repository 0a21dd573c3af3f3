import { expect, test } from "vitest";
import { BROKEN, fromRun, gives, inGit, MARK, project, source, statuses, step, treeOf, useModel } from "./project.ts";

const greeter = {
  params: { who: { type: "string", required: true }, word: { type: "string", default: "hello" } },
  steps: [step("greet", "echo $PAWL_PARAM_word $PAWL_PARAM_who")],
};

const BUNDLE = {
  ".pawl/workflows/greeter.md": source(greeter),
  ".pawl/scripts/greet.sh": "echo from a script\n",
  ".pawl/commands/greet.md": "Say hello.\n",
  ".pawl/tasks/shell.yml": "version: 4\ninputs: { who: { type: string } }\nrun: echo task $PAWL_PARAM_who\n",
  ".pawl/tasks/flow.yml": "version: 4\ninputs: { who: { type: string, default: all } }\nuses: workflows/greeter\n",
};

test.each([
  [{ uses: "workflows/greeter", with: { who: "you", word: "hi" } }, "hi you"],
  [{ workflow: "workflows/greeter", with: { who: "you" } }, "hello you"],
  [{ uses: "./.pawl/workflows/greeter.md", with: { who: { from: "steps.a.output[1]" } } }, "hello y"],
  [{ uses: "workflows/greeter", map: { over: ["x", "y"] }, with: { who: { from: "item" } } }, ["hello x", "hello y"]],
  [{ uses: "tasks/shell", with: { who: "you" } }, "task you"],
  [{ uses: "tasks/flow", with: { who: "you" } }, "hello you"],
  [{ uses: "scripts/greet.sh" }, "from a script"],
  [{ uses: "commands/greet" }, "from a model"],
  [{ uses: "workflows/greeter", with: { who: { from: "steps.a.output[0]" } } }, "INPUT_BINDING_INVALID"],
  [{ uses: "workflows/greeter", with: { who: "you" }, output: { type: "string", maxLength: 2 } }, "VALIDATION_ERROR"],
])("the step %j gives %j", async (keys, expected) => {
  const box = project([gives("a", [1, "y"]), { id: "sub", ...keys }]);
  box.write(BUNDLE);
  await useModel(box, ({ text }) => (text.includes("Say hello.") ? "from a model" : "?"));
  const run = await box.json("run", "w.md");
  expect(run.error?.code ?? run.output).toEqual(expected);
  // The recorded values would only fail again on a resume.
  expect(run.next).toBe(run.error && `pawl rerun ${run.id}`);
});

test.each([
  [["tasks/shell", "--who", "me"], "task me"],
  [["tasks/flow"], "hello all"],
])("the task %j runs by itself, and can be rerun", async (args, output) => {
  const box = inGit(project([]));
  box.write(BUNDLE);
  expect((await box.json("run", ...args)).output).toBe(output);
  expect(await box.json("rerun")).toMatchObject({ output, usage: { units: 0 } });
});

test.each([
  ["fails the parent", {}, "failed", "first second"],
  ["can be tolerated", { on_error: "continue" }, "completed", "first second after"],
  ["is retried from where it failed", { retry: { max: 1 } }, "completed", "first second second after"],
])("a failed child %s", async (_name, keys, status, ran) => {
  const child = [step("first"), step("second", fromRun(2))];
  const box = project([{ id: "sub", uses: "./child.md", ...keys }, step("after")], { child });
  expect([(await box.json("run", "w.md")).status, box.lines("ran").join(" ")]).toEqual([status, ran]);
});

test("a rejected child runs anew, and its units are told why", async () => {
  const gate = { max_loops: 2, run: 'echo shorter; grep -q \'"output":"2"\' "$PAWL_CONTEXT"' };
  const child = [step("work", 'if grep -q shorter "$PAWL_CONTEXT"; then echo $TRIES; else echo 1; fi')];
  const run = await project([{ id: "sub", uses: "./child.md", env: { TRIES: "2" }, gate }], { child }).json(
    "run",
    "w.md",
  );
  expect([run.output, treeOf(run).length]).toEqual(["2", 3]);
});

test("a blocked child blocks its parent once the other branches have finished", async () => {
  const steps = [{ id: "sub", uses: "./child.md", on_error: "continue" }, step("aside", "true", { needs: [] })];
  const box = project(steps, { child: [step("work", "true", { gate: { run: ["./check"] } })] });
  const run = await box.json("run", "w.md");
  expect([run.status, statuses(run)]).toEqual(["blocked", { sub: "blocked", aside: "completed" }]);
  box.write({ check: "#!/bin/sh\n" });
  expect(await box.json("resume")).toMatchObject({ status: "completed", usage: { units: 2 } });
});

test("a child's own budget stops it, and the suggested command raises that budget", async () => {
  const child = { budget: { max_units: 1 }, steps: [step("a"), step("b")] };
  const box = project([step("first"), { id: "sub", uses: "./child.md" }], { child });
  const { error, next } = await box.json("run", "w.md");
  expect(error.code).toBe("BUDGET_EXCEEDED");
  expect([(await box.sh(next)).stdout, box.lines("ran")]).toEqual(["b\n", ["first", "a", "b"]]);
});

test("a child's if steps run when it stops, before those of its parent", async () => {
  const report = (id: string) => ({ id, run: MARK, if: "failed" });
  const box = project([{ id: "sub", uses: "./child.md" }, report("outer")], {
    child: [step("work", BROKEN), report("inner")],
  });
  await box.run("run", "w.md");
  await box.run("resume");
  expect(box.lines("ran").join(" ")).toBe("work inner outer work inner outer");
});
