import { expect, test } from "vitest";
import { Kernel } from "../../src/kernel/index.ts";
import { type Sandbox, until } from "../support/pawl.ts";
import { BROKEN, fromRun, HOLD, inGit, PASS, project, reject, source, startUntil, step, useModel } from "./project.ts";

const repository = (...args: Parameters<typeof project>) => inGit(project(...args));

/** Reruns the latest run, and gives what that executed. */
async function executedByRerun(box: Sandbox, ...args: string[]) {
  const before = box.lines("ran").length;
  expect(await box.json("rerun", ...args)).toMatchObject({ status: "completed" });
  return box.lines("ran").slice(before).join(" ");
}

const listed = async (box: Sandbox, ...args: string[]) =>
  (await box.json("rerun", "--dry-run", ...args)).map(({ path, action }: any) => `${action} ${path.join("/")}`);

const [a, b, c] = [step("a"), step("b"), step("c")];
const edited = (id: string, keys = {}) => step(id, "echo edited", keys);
const each = (over: string[], keys = {}) => ({ ...b, map: { over, concurrency: 1 }, ...keys });
const secondTry = { ...b, gate: { max_loops: 2, run: `echo check >> ran; ${fromRun(2)}` } };
const checked = (word: string) => ({ ...b, gate: { run: `echo ${word} >> ran` } });
const loop = { ...b, repeat: { until: fromRun(2), max: 3 } };
const flaky = step("b", `[ "$PAWL_ITEM" = x ] || ${fromRun(2)}`, { on_error: "continue" });

test.each([
  ["nothing", [a, b, c], [a, b, c], ""],
  ["a step", [a, b, c], [a, edited("b"), c], "b c"],
  ["another branch", [a, b, { ...c, needs: ["a"] }], [a, edited("b"), { ...c, needs: ["a"] }], "b"],
  ["a step's env", [a, b, c], [a, { ...b, env: { X: "1" } }, c], "b c"],
  ["an added step", [a, c], [a, b, c], "b c"],
  ["a removed step", [a, b, c], [a, c], "c"],
  ["the order", [a, b, c], [b, a, c], "b a c"],
  [
    "only patience",
    [a, secondTry],
    [
      { ...a, timeout: "1h", retry: { max: 2 } },
      { ...secondTry, gate: { ...secondTry.gate, max_loops: 9 } },
    ],
    "",
  ],
  ["only a map's width", [each(["x"]), c], [each([], { map: { over: ["x"], concurrency: 9 } }), c], ""],
  ["a map's last item", [each(["x", "y"]), c], [each(["x", "z"]), c], "b:z c"],
  ["a gate", [checked("old"), c], [checked("new"), c], "new c"],
  ["a gate that took a second try", [secondTry, c], [checked("new"), c], "new c"],
  ["a gate, removed after a second try", [secondTry, c], [b, c], ""],
  ["a step after a second try", [secondTry, c], [secondTry, edited("c")], "c"],
  ["a step after a loop", [loop, c], [loop, edited("c")], "c"],
  ["nothing but a tolerated failure", [a, flaky, c], [a, flaky, c], "b c"],
  ["nothing but a tolerated item", [each(["x", "y"], flaky), c], [each(["x", "y"], flaky), c], "b:y c"],
  ["nothing but an if step", [a, { ...b, if: "always" }], [a, { ...b, if: "always" }], "b"],
])("after a change of %s, rerun runs what --dry-run lists", async (_name, before, after, executed) => {
  const box = repository(before);
  const old = await box.json("run", "w.md");
  box.write({ "w.md": source(after) });
  const toRun = (await listed(box)).filter((line: string) => !line.startsWith("reuse"));
  expect(await box.json("list")).toHaveLength(1);
  expect(await executedByRerun(box)).toBe(executed);
  // A gate's command marks itself as "new", and belongs to b.
  const steps = [...new Set(executed.replace("new", "b").match(/\b[abc]\b/g))];
  expect(toRun.map((line: string) => line.split(" ")[1])).toEqual(steps);
  expect(await box.json("status", old.id)).toEqual(old);
});

/** A loop that works through the lines of the file `queue`, and gives them. */
const drain = (keys = {}, script = "") =>
  step("b", `line=$(head -1 queue); sed 1d queue > rest; mv rest queue; echo $line; ${script}`, {
    repeat: { until: "test ! -s queue", max: 5 },
    ...keys,
  });

test.each([
  ["its until", { repeat: { until: "test ! -s ./queue", max: 5 } }, ""],
  ["its gate", { gate: { run: "echo check >> ran" } }, "check check check"],
  ["its max", { repeat: { until: "test ! -s queue", max: 3 } }, ""],
])("a loop keeps its rounds over an edit to %s", async (_name, keys, executed) => {
  const box = repository([drain()]);
  box.write({ queue: "1\n2\n3\n" });
  await box.run("run", "w.md");
  box.write({ "w.md": source([drain(keys)]) });
  expect(await executedByRerun(box)).toBe(executed);
  expect((await box.json("status")).output).toEqual(["1", "2", "3"]);
});

test("a loop's new gate can reject the rounds that a rerun has kept", async () => {
  const box = repository([drain(), c]);
  box.write({ queue: "1\n2\n" });
  await box.run("run", "w.md");
  box.write({ "w.md": source([drain({ gate: { run: "false" } }), c]), ran: "" });
  expect([(await box.json("rerun")).error.code, box.lines("ran")]).toEqual(["GATE_REJECTED", []]);
});

test.each([
  ["the same unit", ""],
  ["an edited unit", "true"],
])("a round that was rejected is done again by %s, though its work makes until pass", async (_name, edit) => {
  const gate = { run: "false", max_loops: 2 };
  const box = repository([drain({ gate }), c]);
  box.write({ queue: "1\n" });
  await box.run("run", "w.md");
  box.write({ "w.md": source([drain({ gate }, edit), c]) });
  expect((await box.json("rerun")).error.code).toBe("GATE_REJECTED");
  expect(box.lines("ran")).not.toContain("c");
});

const fix = step("fix", "touch done", { repeat: { until: "test -e done", max: 3 }, gate: { run: "false" } });

test.each([
  ["--from", fix, ["--from", "fix"]],
  ["a child that is forced", { id: "fix", uses: "./child.md" }, ["--from", "a"]],
])("a rejected round is still owed under %s", async (_name, loop, args) => {
  const box = repository([a, loop, c], { child: [fix] });
  await box.run("run", "w.md");
  expect((await box.json("rerun", ...args)).error.code).toBe("GATE_REJECTED");
});

test("a rejected round is still owed after a rerun that never came to it", async () => {
  const box = repository([{ ...a, gate: { human: true } }, fix, c]);
  await box.run("approve", (await box.json("run", "w.md")).id);
  await box.run("cancel", (await box.json("rerun")).id);
  expect((await box.json("approve", (await box.json("rerun")).id)).error.code).toBe("GATE_REJECTED");
});

test.each([
  ["a round", { repeat: { until: "test -e file", max: 3 }, gate: { max_loops: 2 } }, []],
  ["a step that is forced", {}, ["--from", "work"]],
])("the judge of %s is shown the work that it rejected in the earlier run", async (_name, keys, args) => {
  const box = repository([step("work", "echo flawed > file", keys)], {}, "## work\n\n### gate\n\nIt has no flaw.\n");
  await useModel(box, ({ body }) => (JSON.stringify(body).includes("+flawed") ? reject("A flaw") : PASS));
  await box.run("run", "w.md");
  expect((await box.json("rerun", ...args)).error.code).toBe("GATE_REJECTED");
});

test("rework that a person asks for inside a child reaches the steps after it", async () => {
  const box = repository([{ id: "sub", uses: "./child.md" }, c], { child: [{ ...a, gate: { human: true } }] });
  await box.run("approve", (await box.json("run", "w.md")).id);
  const { id } = await box.json("rerun");
  await box.run("reject", id, "-m", "Again");
  await box.run("approve", id);
  expect(box.lines("ran")).toEqual(["a", "c", "a", "c"]);
});

test("another env file for a child runs its steps again", async () => {
  const using = (name: string) => [{ id: "sub", uses: "./child.md", env: [`env/${name}`] }];
  const box = repository(using("one"), { child: [step("a", "echo $TARGET")] });
  box.write({ ".pawl/env/one.env": "TARGET=one\n", ".pawl/env/two.env": "TARGET=two\n" });
  await box.run("run", "w.md");
  box.write({ "w.md": source(using("two")) });
  expect((await box.json("rerun")).output).toBe("two");
});

test("a rerun that fails in its first round does not lose the later ones for the next", async () => {
  const gated = (gate: object) => drain({ gate });
  const box = repository([gated({ run: "true" })]);
  box.write({ queue: "1\n2\n3\n" });
  await box.run("run", "w.md");
  for (const run of ["tru", "ture"]) {
    box.write({ "w.md": source([gated({ run })]) });
    expect((await box.json("rerun")).error.code).toBe("GATE_REJECTED");
  }
  box.write({ "w.md": source([gated({ run: "echo check >> ran" })]) });
  expect(await executedByRerun(box)).toBe("check check check");
  expect((await box.json("status")).output).toEqual(["1", "2", "3"]);
});

test("a rerun does a failed round again on the files that it first met", async () => {
  const box = repository([drain({ on_error: "continue" }, "test $line != 2")]);
  box.write({ queue: "1\n2\n3\n" });
  await box.run("run", "w.md");
  for (const _time of [1, 2]) expect((await box.json("rerun")).output).toEqual(["1", null, "3"]);
});

test("an edit to an env file that git ignores keeps a rerun from reusing what it gave", async () => {
  const box = repository([step("a", "echo $V", { env: ["env/e"] })]);
  box.write({ ".pawl/env/e.env": "V=1\n", ".gitignore": ".pawl/env/\n" });
  await box.sh("pawl run w.md");
  box.write({ ".pawl/env/e.env": "V=2\n" });
  expect((await box.json("rerun")).output).toBe("2");
  expect((await box.run("rerun", "--from", "a", "--from", "b")).stderr).toContain("--from can be given only once");
});

test("a param that has become required needs a default for a rerun", async () => {
  const box = repository([a]);
  await box.run("run", "w.md");
  box.write({ "w.md": source({ params: { x: { required: true } }, steps: [a] }) });
  expect((await box.json("rerun")).error).toMatchObject({
    code: "PARAMS_INVALID",
    hint: expect.stringContaining("default"),
  });
  box.write({ "w.md": source({ params: { x: { required: true, default: 1 } }, steps: [a] }) });
  expect((await box.json("rerun")).status).toBe("completed");
});

test("a rerun keeps the params and the folder, and can itself be rerun", async () => {
  const params = { x: { type: "string" } };
  const box = repository({ params, steps: [a, b] });
  const { id } = await box.json("run", "w.md", "--x", "given");
  box.write({ "w.md": source({ params, steps: [a, step("b", "echo $PAWL_PARAM_x $PWD")] }) });
  expect((await box.sh(`pawl rerun ${id}`, { cwd: ".." })).stdout).toBe(`given ${box.cwd}\n`);
  expect(await executedByRerun(box)).toBe("");
});

test("--from forces a step and what waits for it", async () => {
  const box = repository([a, b, c]);
  await box.run("run", "w.md");
  expect((await box.json("rerun", "--from", "z")).error.code).toBe("STEP_NOT_FOUND");
  expect(await listed(box, "--from", "b")).toEqual(["reuse a", "run b", "run c"]);
  expect(await executedByRerun(box, "--from", "b")).toBe("b c");
  expect((await box.json("status")).steps.map(({ reused }: any) => reused)).toEqual([true, undefined, undefined]);
});

test("an edit inside a child keeps the child's earlier steps, and reaches the parent's later ones", async () => {
  const box = repository([{ id: "sub", uses: "./child.md" }, c], { child: [a, b] });
  await box.run("run", "w.md");
  expect(await executedByRerun(box)).toBe("");
  box.write({ "child.md": source([a, edited("b")]) });
  expect(await listed(box)).toEqual(["partly sub", "reuse sub/a", "run sub/b", "run c"]);
  expect(await executedByRerun(box)).toBe("b c");
});

test("a rejected result is not reused", async () => {
  const box = repository([a, { ...b, gate: { run: BROKEN } }]);
  await box.run("run", "w.md");
  box.write({ mended: "" });
  expect(await executedByRerun(box)).toBe("b");
});

test("a model is paid again only when its instructions or its model change", async () => {
  const box = repository([{ id: "ask" }], {}, "## ask\n\nOld words.\n");
  const { requests } = await useModel(box, () => "answer");
  await box.run("run", "w.md");
  expect(await box.json("rerun")).toMatchObject({ output: "answer", usage: { units: 0, tokens: 0 } });
  box.write({ "w.md": source([{ id: "ask" }], "## ask\n\nNew words.\n") });
  await box.run("rerun");
  box.write({ "w.md": source([{ id: "ask", model: "larger" }], "## ask\n\nNew words.\n") });
  await box.run("rerun");
  expect(requests.map(({ body }) => body.model)).toEqual(["m", "m", "larger"]);
});

test("a judge of a copied result still sees the changes that came with it", async () => {
  const box = repository([step("work", "echo the-change > file")], {}, "## work\n\n### gate\n\nThe diff is safe.\n");
  const judge = await useModel(box, ({ index }) => (index === 0 ? { status: 401, error: "bad key" } : PASS));
  expect((await box.json("run", "w.md")).status).toBe("blocked");
  expect(await executedByRerun(box)).toBe("");
  expect(judge.requests[1]?.text).toContain("+the-change");
});

test.each([
  ["1", ["a"]],
  ["2", ["a", "a"]],
])("after a signal's payload was 1, the payload %s in a rerun leaves the executions %j", async (payload, ran) => {
  const box = repository([
    { id: "ask", wait: { signal: "n" } },
    { ...a, inputs: ["steps.ask.output"] },
  ]);
  await box.run("signal", (await box.json("run", "w.md")).id, "n", "1");
  const { status } = await box.json("signal", (await box.json("rerun")).id, "n", payload);
  expect([status, box.lines("ran")]).toEqual(["completed", ran]);
});

test("a signal is asked for again, and another answer takes the other way in full", async () => {
  const choose = { input: "steps.ask.output", when: [{ match: "later", step: "nap" }], default: "b" };
  const box = repository([
    a,
    { id: "ask", wait: { signal: "when" } },
    { id: "choose", route: choose },
    { id: "nap", wait: "1h" },
    b,
  ]);
  await box.run("signal", (await box.json("run", "w.md")).id, "when", '"now"');
  const { id, status } = await box.json("rerun");
  expect([status, box.lines("ran")]).toEqual(["waiting", ["a", "b"]]);
  await box.run("signal", id, "when", '"later"', "--detach");
  const nap = async () => (await box.json("status")).steps[3].status;
  await until(async () => ["waiting", "completed"].includes(await nap()));
  expect(await nap()).toBe("waiting");
});

test.each([
  ["an edited file", "echo more >> tracked", "tracked"],
  ["a deleted file", "rm tracked", "tracked"],
  ["a new file", "mkdir d; echo new > 'd/a b'", "d/a b"],
  ["a committed edit", "echo more >> tracked; git commit -qam more", "tracked"],
  ["an undone edit of the run's", "git checkout -q touched", "touched"],
  ["a commit of what the run did", "git add .; git commit -qm keep", undefined],
  ["an ignored file", "echo >> ran", undefined],
  ["edited sources", "echo >> w.md; echo >> child.md; echo '{}' > pawl.yaml", undefined],
])("in a git repository, after %s, rerun names %s", async (_name, change, named) => {
  const box = repository([step("a", "echo run >> touched"), { id: "sub", uses: "./child.md" }], { child: [b] });
  box.write({ tracked: "", touched: "", ".gitignore": "ran\n" });
  await box.sh(`git init -q; git add .; git commit -qm first; pawl run w.md; ${change}`);
  if (named === undefined) return expect(await executedByRerun(box)).toBe("");
  const { code, json } = await box.run("rerun", "--json");
  expect([code, json.error.code, json.error.message.split(": ").at(-1)]).toEqual([2, "TREE_CHANGED", named]);
  expect(await executedByRerun(box, "--from", "sub")).toBe("b");
});

test("rerun is refused while the run or one of its units is going", async () => {
  const box = repository([a, { id: "sub", uses: "./child.md" }], {
    child: [step("b", `[ -e once ] || { touch once; ${HOLD}; }`)],
  });
  const running = await startUntil(box, 2);
  await until(() => box.exists("once"));
  expect((await box.json("rerun")).error.code).toBe("RUN_HELD");
  await running.kill("SIGKILL");
  expect((await box.json("rerun", "--from", "sub")).error?.code).toBe("RUN_HELD");
  await box.run("cancel", (await box.json("status")).id);
  expect(await executedByRerun(box)).toBe("b");
});

test("a rerun supersedes a run that waits, so that the two never both go on", async () => {
  const box = repository([{ id: "child", uses: "./child.md" }], {
    child: [step("work", "echo it", { gate: { human: true } })],
  });
  const [old, rerun] = [await box.json("run", "w.md"), await box.json("rerun")];
  for (const command of ["approve", "resume"])
    expect((await box.json(command, old.id)).error).toMatchObject({
      code: "RUN_SUPERSEDED",
      message: expect.stringContaining(rerun.id),
    });
  expect(await box.json("approve", rerun.id)).toMatchObject({ status: "completed", output: "it" });
  expect(box.lines("ran")).toEqual(["work"]);
});

test("a rerun whose old run was removed under it names the way on", async () => {
  const box = repository([step("first"), step("second", BROKEN)]);
  const [old] = [await box.json("run", "w.md"), await box.json("rerun")];
  const kernel = new Kernel({ database: `${box.home}/pawl.db` });
  const row = await kernel.get(old.id);
  await kernel.remove([old.id]);
  await expect(kernel.outcome(row, { values: false })).rejects.toMatchObject({ code: "RUN_NOT_FOUND" });
  await kernel.close();
  box.write({ mended: "" });
  const { id, next } = await box.json("resume");
  expect(next).toBe(`pawl rerun ${id}`);
  expect((await box.sh(next)).code).toBe(0);
  expect(box.lines("ran")).toEqual(["first", "second", "second", "second"]);
});
