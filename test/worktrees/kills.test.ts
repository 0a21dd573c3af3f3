import { expect, test } from "vitest";
import { type Sandbox, until } from "../support/pawl.ts";
import { edit, git, KILLER, mark, marks, repository, scripts, TEN_LINES, worktrees } from "./repository.ts";

const WORK = "for name in a b c; do echo unit >> $name; done; rm d; mkdir e; echo unit > e/f";
const LANDED = `${TEN_LINES}unit\n`;

function project(keys = {}) {
  const box = repository([scripts([WORK], { land: true, ...keys })], {
    a: TEN_LINES,
    b: TEN_LINES,
    c: TEN_LINES,
    d: "",
  });
  box.write({ "../killer.cjs": KILLER });
  return box;
}

async function killAt(box: Sandbox, pattern: string, times = 1) {
  const argv = ["node", "--require", "../killer.cjs", `${box.bin}/pawl`, "run", "w.md"];
  const { signal } = await box.spawn(argv, { env: { KILL_AT: JSON.stringify([pattern, times]) } }).done;
  expect(signal).toBe("SIGKILL");
}

async function expectLandedOnce(box: Sandbox, a = LANDED) {
  expect((await box.json("resume")).error).toBe(null);
  expect(["a", "b", "c", "e/f"].map((name) => box.read(name))).toEqual([a, LANDED, LANDED, "unit\n"]);
  expect(git(box, "status", "--porcelain", "-uall")).toBe(" M a\n M b\n M c\n D d\n?? e/f\n");
  expect([marks(box).filter((each) => each === "work0"), worktrees(box)]).toEqual([["work0"], []]);
}

test.each([
  ["while the worktree is made", "update-index,.*--refresh", 1],
  ["while its work is committed", "update-ref.*/work", 1],
  ["while the merged tree is checked out", "update-index,.*--refresh", 2],
  ["between two files", "project/b$", 1],
  ["after the last file", "project/e/f$", 1.5],
])("a kill %s is mended by resume", async (_when, pattern, times) => {
  const box = project({ gate: { each: true, run: "true" } });
  await killAt(box, pattern, times);
  await expectLandedOnce(box);
});

test("an edit that the user makes to a half-landed folder is kept", async () => {
  const box = project();
  await killAt(box, "project/b$");
  expect([box.read("a"), box.read("b")]).toEqual([LANDED, TEN_LINES]);
  await box.sh(edit("a", "1", "user"));
  await expectLandedOnce(box, LANDED.replace("1", "user"));
});

test("status tells of a half-landed folder, and cancel makes it whole", async () => {
  const box = project();
  await killAt(box, "project/b$");
  const status = await box.run("status");
  expect(status.stdout).toContain("only part of the work of work[0]");
  expect((await box.json("status")).halfLanded).toBe("work[0]");

  expect((await box.run("cancel", (await box.json("status")).id)).code).toBe(0);

  expect(git(box, "status", "--porcelain", "-uall")).toBe(" M a\n M b\n M c\n D d\n?? e/f\n");
  expect((await box.run("status")).stdout).not.toContain("only part");
  expect(await box.json("status")).not.toHaveProperty("halfLanded");
  await expectLandedOnce(box);
});

test("a half-done landing that now conflicts is taken back", async () => {
  const box = project();
  await killAt(box, "project/b$");
  await box.sh("echo user >> c");

  expect((await box.json("resume")).error.code).toBe("LAND_CONFLICT");

  expect([git(box, "status", "--porcelain"), box.read("c")]).toEqual([" M c\n", `${TEN_LINES}user\n`]);
});

test("a check of the merged tree that outlives its engine is adopted", async () => {
  const hold = `until [ -e "$HOME/go" ]; do sleep 0.02; done`;
  const box = project({
    gate: { each: true, run: `${mark("check")}; [ $(grep -c check "$HOME/ran") = 1 ] || ${hold}` },
  });
  const running = box.start("run", "w.md");
  await until(() => marks(box).length === 3);
  await running.kill("SIGKILL");
  box.write({ "../home/go": "" });

  await expectLandedOnce(box);

  expect(marks(box)).toEqual(["check", "check", "work0"]);
});
