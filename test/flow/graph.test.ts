import { expect, test } from "vitest";
import { outcome } from "../people/support.ts";
import { awaits, gives, inGit, project, source } from "./project.ts";

const TASKS = [
  { name: "c", after: ["a", "b"] },
  { name: "a" },
  { name: "b", after: ["a"] },
  { name: "slow", after: [] },
];
const graph = (script: string, keys = {}) => ({
  id: "work",
  map: { over: "steps.plan.output", id: "name", needs: "after" },
  env: { NAME: { from: "item.name" } },
  run: `echo $NAME >> "\${PAWL_ROOT:-.}/ran"\n${script}`,
  ...keys,
});
const LANDING = { isolation: "worktree", land: true };

async function repository(steps: object[]) {
  const box = inGit(project(steps));
  await box.sh("git add -A && git commit -qm first");
  return box;
}

test("an item starts once those that it needs have ended, gets their results, and waits for no other", async () => {
  const script = `[ $NAME != slow ] || ${awaits("c.done")}; touch $NAME.done
    node -p 'const { inputs } = require(process.env.PAWL_CONTEXT); process.env.NAME + JSON.stringify(inputs).replace(/["\\\\]/g, "")'`;
  const box = project([gives("plan", TASKS), graph(script)]);
  expect((await box.json("run", "w.md")).output).toEqual([
    "c{needs.a:a{},needs.b:b{needs.a:a{}}}",
    "a{}",
    "b{needs.a:a{}}",
    "slow{}",
  ]);
});

test("an item's worktree has the files of those that it needs, and a rerun keeps the order of the landings", async () => {
  const script = `[ $NAME != slow ] || ${awaits('"$PAWL_ROOT/c.txt"')}; seen=$(cat *.txt 2>/dev/null | wc -l); echo $NAME > $NAME.txt; echo $seen`;
  const plan = (last: string) => [
    gives("plan", TASKS),
    graph(script, LANDING),
    { id: "last", run: `cat *.txt | wc -l # ${last}` },
  ];
  const box = await repository(plan("old"));
  const run = await box.json("run", "w.md");
  expect(run.steps.slice(1).map(({ output }: any) => output)).toEqual([["2", "0", "1", "0"], "4"]);
  box.write({ "w.md": source(plan("new")) });
  expect((await box.json("rerun", "--yes")).output).toBe("4");
  expect(box.lines("ran")).toHaveLength(5);
});

test.each([
  ["in one folder", {}],
  ["in worktrees", LANDING],
  ["with a command that checks each", { gate: { each: true, run: "true" } }],
])("a failed item holds back what needs it, and a resume goes on from there, %s", async (_, keys) => {
  const box = await repository([
    gives("plan", TASKS),
    graph('[ $NAME != b ] || test -e "${PAWL_ROOT:-.}/mended"; echo $NAME', keys),
  ]);
  expect((await box.json("run", "w.md")).error.message).toContain("Item 2 (b)");
  expect(box.lines("ran")).not.toContain("c");
  box.write({ mended: "" });
  expect((await box.json("resume")).output).toEqual(["c", "a", "b", "slow"]);
  expect(box.lines("ran").sort()).toEqual(["a", "b", "b", "c", "plan", "slow"]);
});

test("where a failure is let pass, the items that need it fail without starting", async () => {
  const box = project([gives("plan", TASKS), graph("[ $NAME != a ]; echo $NAME", { on_error: "continue" })]);
  const run = await box.json("run", "w.md");
  expect(run.output).toEqual([null, null, null, "slow"]);
  expect(run.steps[1].failures.map(({ error }: any) => error.code).sort()).toEqual([
    "NEED_FAILED",
    "NEED_FAILED",
    "NON_ZERO_EXIT",
  ]);
});

test.each([
  [[{ name: "ok" }, { name: "a", after: ["b"] }, { name: "b", after: "a" }], "cycle: a → b → a"],
  [[{ name: "parser" }, { name: "b", after: ["parsr"] }], 'Did you mean "parser"?'],
  [[{ name: 1 }, { name: "1" }], "share the id"],
  [[{ name: "a" }, "b"], "Item 1 has no text"],
])("items that make no graph fail before any starts: %j", async (tasks, words) => {
  const box = project([gives("plan", tasks), graph("true")]);
  expect((await outcome(box, "run", "w.md")).error).toMatchObject({
    code: "MAP_INVALID",
    message: expect.stringContaining(words),
  });
  expect(box.lines("ran")).toEqual(["plan"]);
});

test("a dry run passes a sample list, and still checks a mocked one", async () => {
  const properties = { name: { type: "string" }, after: { type: "array", items: { type: "string" } } };
  const box = project([{ id: "plan", run: "plan", output: { type: "array", items: { properties } } }, graph("true")]);
  expect((await box.json("run", "w.md", "--dry-run")).status).toBe("completed");
  box.write({ "mock.yaml": "plan: [{ name: a, after: [a] }]" });
  expect((await box.json("run", "w.md", "--dry-run", "--mock", "mock.yaml")).error.code).toBe("MAP_INVALID");
});
