import { expect, test } from "vitest";
import { outcome } from "../people/support.ts";
import { BROKEN, fromRun, gives, inGit, PASS, project, source, statuses, step, useModel } from "./project.ts";

const reading = (from: string) => ({ env: { GIVEN: { from } } });

test("the steps of a group read the params, its item and the steps above it, at any depth", async () => {
  const inner = {
    id: "inner",
    steps: [step("deep", 'echo "$PAWL_PARAM_tag $PAWL_ITEM $GIVEN"', reading("steps.base.output"))],
  };
  const only = step("only", "true", { when: { input: "item", equals: "b" } });
  const box = project({
    params: { tag: { type: "string", default: "v1" } },
    steps: [step("base"), { id: "each", map: { over: ["a", "b"], concurrency: 1 }, steps: [only, inner] }],
  });
  expect((await box.json("run", "w.md")).output).toEqual(["v1 a base", "v1 b base"]);
  expect(box.lines("ran")).toEqual(["base", "deep:a", "only:b", "deep:b"]);
});

test("a group is a route's target, and a resume goes on inside it", async () => {
  const route = {
    id: "pick",
    route: { input: "steps.kind.output", when: [{ match: "kind", step: "bug" }], default: "other" },
  };
  const bug = { id: "bug", steps: [step("find"), step("fix", BROKEN), step("tell")] };
  const box = project([step("kind"), route, bug, { id: "other", steps: [step("never")] }]);
  expect(statuses(await box.json("run", "w.md"))).toMatchObject({ bug: "failed" });
  box.write({ mended: "" });
  expect(await outcome(box, "resume")).toMatchObject({ code: 0, output: "tell" });
  expect(box.lines("ran")).toEqual(["kind", "find", "fix", "fix", "tell"]);
});

test("a group repeats until a field of its last step is true, and asks a person in each round", async () => {
  const judge = step("enough", `[ "$GIVEN" = stop ] && echo '{"done":true}' || echo '{"done":false}'`, {
    ...reading("steps.more.output"),
    output: { type: "object", properties: { done: { type: "boolean" } } },
  });
  const box = project([
    { id: "talk", repeat: { until: { output: "done" }, max: 2 }, steps: [{ id: "more", ask: "More?" }, judge] },
  ]);
  const { id } = await box.json("run", "w.md");
  await box.run("answer", id, "go on");
  expect((await outcome(box, "answer", id, "go on")).error.code).toBe("REPEAT_EXHAUSTED");
  await box.run("resume");
  expect((await outcome(box, "answer", id, "stop")).output).toEqual([{ done: false }, { done: false }, { done: true }]);
});

test("prompts inside a group have their sections, and its gate and worktree cover them all", async () => {
  const group = {
    id: "both",
    isolation: "worktree",
    land: true,
    gate: { max_loops: 2 },
    steps: [{ id: "think" }, step("write", "echo x > made")],
  };
  const box = inGit(project([group], {}, "## think\n\nThink hard.\n\n## both\n\n### gate\n\nIt is made."));
  const model = await useModel(box, ({ index }) => (index === 0 ? "Thought" : PASS));
  await box.sh("git add -A && git commit -qm first");
  expect((await box.json("run", "w.md")).status).toBe("completed");
  expect(box.read("made")).toBe("x\n");
  expect(model.requests[1]?.text).toMatch(/It is made.*Step think: Think hard.*\+x/s);
});

test("defaults reach the steps of a group once, and not the group as well", async () => {
  const defaults = { retry: { max: 1 }, env: { A: "default", B: "default" } };
  const flaky = step("flaky", `${fromRun(3)}; echo "$A $B $C"`, { env: { C: "own" } });
  const box = project({
    defaults,
    steps: [{ id: "group", env: { B: "group" }, steps: [flaky] }, step("plain", 'echo "$A"')],
  });
  expect((await box.json("run", "w.md")).status).toBe("failed");
  expect(box.lines("ran")).toHaveLength(2);
  expect((await box.json("resume")).steps.map(({ output }: any) => output)).toEqual(["default group own", "default"]);
});

test("a rerun reuses the steps of a group that an edit does not reach", async () => {
  const plan = (word: string) => [
    gives("base", "b"),
    {
      id: "group",
      steps: [
        step("first", "echo one > file"),
        step("second", `echo "$(cat file) $GIVEN ${word}"`, reading("steps.base.output")),
      ],
    },
  ];
  const box = inGit(project(plan("old")));
  await box.run("run", "w.md");
  box.write({ "w.md": source(plan("new")) });
  expect((await box.json("rerun")).output).toBe("one b new");
  expect(box.lines("ran")).toEqual(["base", "first", "second", "second"]);
});

test("a repeated group gets the last round's result, and makes one round in a dry run", async () => {
  const output = { type: "object", properties: { done: { type: "boolean", default: false } } };
  const script = `grep -q '"last_round":{"done":false}' "$PAWL_CONTEXT" && done=true; echo "{\\"done\\":\${done:-false}}"`;
  const steps = [step("work", script, { output })];
  const box = project([{ id: "loop", repeat: { until: { output: "done" }, max: 3 }, steps }]);
  expect((await box.json("run", "w.md")).output).toEqual([{ done: false }, { done: true }]);
  expect((await box.json("run", "w.md", "--dry-run")).output).toEqual([{ done: false }]);
});
