import { expect, test } from "vitest";
import { workflow } from "../support/pawl.ts";
import { edit, git, mark, marks, repository, TEN_LINES } from "../worktrees/repository.ts";
import { filesOf } from "./disk.ts";

const STEPS = [
  { id: "one", run: `${mark()}; ${edit("a", "1", "one")}; echo made > b` },
  { id: "two", run: `${mark()}; ${edit("a", "3", "two")}; rm b mine` },
];

function project(steps: object[] = STEPS) {
  const box = repository(steps, { a: TEN_LINES });
  box.write({ mine: "untracked\n" });
  return box;
}

test("a rewind goes to the end of a step or to the start, and each undo takes one back", async () => {
  const box = project();
  const start = filesOf(box.cwd);
  const { id } = await box.json("run", "w.md");
  const end = filesOf(box.cwd);

  expect((await box.json("rewind", id, "one")).files).toEqual(["a", "b", "mine"]);
  const afterOne = filesOf(box.cwd);
  expect(["a", "b", "mine"].map((name) => box.read(name))).toEqual([
    TEN_LINES.replace("1", "one"),
    "made\n",
    "untracked\n",
  ]);
  await box.run("rewind", id);
  expect(filesOf(box.cwd)).toEqual(start);

  for (const expected of [afterOne, end]) {
    await box.run("rewind", "--undo");
    expect(filesOf(box.cwd)).toEqual(expected);
  }
  expect((await box.json("rewind", "--undo")).error.code).toBe("NOTHING_TO_UNDO");
});

test("a rewind keeps the user's edits, and writes nothing if one conflicts", async () => {
  const box = project();
  await box.run("run", "w.md");
  await box.sh(edit("a", "one", "user"));
  const before = filesOf(box.cwd);
  expect([(await box.json("rewind")).error.code, filesOf(box.cwd)]).toEqual(["TREE_CHANGED", before]);

  await box.sh(`${edit("a", "user", "one")}; ${edit("a", "9", "user")}`);
  await box.run("rewind");
  expect(box.read("a")).toBe(TEN_LINES.replace("9", "user"));
});

test("a rewound run cannot be resumed, and its rerun gives back the files without running their steps", async () => {
  const box = project([...STEPS, { id: "last", run: 'test -e "$HOME/mended"' }]);
  await box.run("run", "w.md");
  const end = filesOf(box.cwd);
  await box.run("rewind");
  box.write({ "../home/mended": "" });

  expect((await box.json("resume")).error).toMatchObject({
    code: "TREE_CHANGED",
    hint: expect.stringContaining("rerun"),
  });
  expect((await box.json("rerun")).status).toBe("completed");
  expect([filesOf(box.cwd), marks(box)]).toEqual([end, ["one", "two"]]);
});

test("checkpoints outlast git's own gc, and Pawl's gc of another run", async () => {
  const box = project();
  const { id: other } = await box.json("run", "w.md");
  box.write({ "w.md": workflow({ steps: [{ id: "wipe", run: "rm a" }] }) });
  const start = filesOf(box.cwd);
  await box.run("run", "w.md");

  git(box, "gc", "-q", "--prune=now");
  expect((await box.json("gc", other, "--older-than", "0", "--yes")).removedRuns).toEqual([other]);

  await box.run("rewind");
  expect(filesOf(box.cwd)).toEqual(start);
});

test("a rewind takes back what `pawl land` brought in, and a completed run is then not resumed", async () => {
  const box = project([{ id: "work", run: "echo more >> a", isolation: "worktree", land: false }]);
  await box.sh("pawl run w.md && pawl land");
  expect([(await box.json("rewind")).files, box.read("a")]).toEqual([["a"], TEN_LINES]);
  expect((await box.json("resume")).error.code).toBe("TREE_CHANGED");
});
