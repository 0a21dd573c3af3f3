import { expect, test } from "vitest";
import { workflow } from "../support/pawl.ts";
import { git, marks, repository, scripts, worktrees } from "./repository.ts";

const TWO = ["echo a >> a", "echo b >> b"];

test("a rerun that adds `land` lands the earlier work, checked and once, and runs no unit", async () => {
  const gate = { each: true, run: 'test ! -f "$HOME/broken"' };
  const box = repository([scripts(TWO, { gate })], { a: "", b: "" });
  await box.run("run", "w.md");
  await box.run("rerun");
  box.write({ "w.md": workflow({ steps: [scripts(TWO, { gate, land: true })] }), "../home/broken": "" });

  const blocked = await box.json("rerun");
  expect([blocked.error.code, box.read("a")]).toEqual(["LAND_CHECK_FAILED", ""]);
  expect((await box.run("diff", blocked.id, "work[1]")).stdout).toContain("+b");
  await box.sh('rm "$HOME/broken"');
  expect((await box.json("resume")).status).toBe("completed");
  expect((await box.json("rerun")).status).toBe("completed");

  expect([box.read("a"), box.read("b"), marks(box)]).toEqual(["a\n", "b\n", ["work0", "work1"]]);
});

test("a rerun that adds `land` does not land again what was landed by command and then collected", async () => {
  const last = { id: "last", run: "true" };
  const box = repository([scripts(TWO), last], { a: "", b: "" });
  await box.run("run", "w.md");
  await box.run("land");
  await box.run("gc", "--yes");
  box.write({ "w.md": workflow({ steps: [scripts(TWO, { land: true }), last] }) });

  const { id } = await box.json("status");
  expect((await box.json("rerun", id, "--from", "last")).status).toBe("completed");

  expect([box.read("a"), marks(box)]).toEqual(["a\n", ["work0", "work1"]]);
});

test("a rerun asks again about approved work that has landed, and only a rejection runs its unit", async () => {
  const box = repository([scripts(["echo a >> a"], { land: true, gate: { each: true, human: true } })], { a: "" });
  await box.run("approve", (await box.json("run", "w.md")).id);

  await box.run("rerun");
  const again = await box.json("rerun");
  expect([again.status, (await box.run("questions")).stdout]).toEqual(["waiting", expect.stringContaining("+a")]);
  expect((await box.run("approve", again.id)).code).toBe(0);
  expect([box.read("a"), marks(box)]).toEqual(["a\n", ["work0"]]);

  const { id } = await box.json("rerun");
  await box.run("reject", id, "-m", "One more");
  expect((await box.run("approve", id)).code).toBe(0);
  expect([box.read("a"), marks(box)]).toEqual(["a\na\n", ["work0", "work0"]]);
});

test("a rerun with another gate checks work that has landed, and neither runs nor lands it again", async () => {
  const steps = (run: string) => [scripts(["echo a >> a"], { land: true, gate: { each: true, run } })];
  const box = repository(steps("true"), { a: "" });
  await box.run("run", "w.md");
  await box.run("rerun");

  box.write({ "w.md": workflow({ steps: steps("grep -q b a") }) });
  expect((await box.json("rerun")).error.code).toBe("GATE_REJECTED");
  box.write({ "w.md": workflow({ steps: steps("grep -q a a") }) });
  expect((await box.json("rerun")).status).toBe("completed");

  expect([box.read("a"), marks(box)]).toEqual(["a\n", ["work0"]]);
});

test("a rerun that fails at its first item does not have the next one land the others again", async () => {
  const steps = (run: string) => [
    scripts(TWO, { land: true, gate: { each: true, run }, map: { over: TWO, concurrency: 1 } }),
  ];
  const box = repository(steps("true"), { a: "", b: "" });
  await box.run("run", "w.md");
  box.write({ "w.md": workflow({ steps: steps("false") }) });
  await box.run("rerun");
  box.write({ "w.md": workflow({ steps: steps("true") }) });

  expect((await box.json("rerun")).status).toBe("completed");

  expect([box.read("a"), box.read("b"), marks(box)]).toEqual(["a\n", "b\n", ["work0", "work1"]]);
});

test("approving landed work again does not run the step after it", async () => {
  const last = { id: "last", run: "echo last >> a" };
  const box = repository([scripts(["echo a >> a"], { land: true, gate: { each: true, human: true } }), last], {
    a: "",
  });
  await box.run("approve", (await box.json("run", "w.md")).id);

  expect((await box.run("approve", (await box.json("rerun")).id)).code).toBe(0);

  expect(box.read("a")).toBe("a\nlast\n");
});

test("work that was given up is not taken for landed by another gate", async () => {
  const script = 'echo work > a; echo user > "$PAWL_ROOT/a"';
  const steps = (run: string) => [scripts([script], { land: true, gate: { each: true, run } })];
  const box = repository(steps("true"), { a: "" });
  const { id } = await box.json("run", "w.md");
  await box.sh(`pawl land ${id} 'work[0]' --skip && pawl resume`);
  box.write({ "w.md": workflow({ steps: steps("! grep -q work a") }) });

  expect((await box.json("rerun")).error.code).toBe("TREE_CHANGED");
  git(box, "checkout", "a");
  expect((await box.json("rerun")).error.code).toBe("GATE_REJECTED");
});

test("a rerun sees a further change in a nested repository, and in a file whose name is not UTF-8", async () => {
  const box = repository([{ id: "a", run: "true" }]);
  const write = (text: string) => box.sh(`echo ${text} > inner/a; echo ${text} > "$(printf 'odd\\377')"`);
  git(box, "init", "-q", "inner");
  await write("one");
  await box.run("run", "w.md");
  expect((await box.run("rerun", "--dry-run")).code).toBe(0);

  await write("two");

  expect((await box.run("rerun")).stderr).toMatch(/TREE_CHANGED.*inner\/a, odd/);
});

test("continuing a rerun does not make the worktree of a group that has landed again", async () => {
  const group = (word: string) => ({
    ...{ id: "m", isolation: "worktree", land: true },
    steps: [
      { id: "write", run: "echo x > a.txt" },
      { id: "last", run: `echo ${word}` },
    ],
  });
  const ask = { id: "q", ask: "Go on?" };
  const box = repository([group("one"), ask]);
  await box.run("run", "w.md");
  box.write({ "w.md": workflow({ steps: [group("two"), ask] }) });
  const { id } = await box.json("rerun", "--yes");

  expect((await box.json("answer", id, "yes")).status).toBe("completed");
  expect([box.read("a.txt"), worktrees(box)]).toEqual(["x\n", []]);
});
