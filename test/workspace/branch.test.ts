import { expect, test } from "vitest";
import { type Sandbox, until, workflow } from "../support/pawl.ts";
import { git, mark, marks, repository } from "../worktrees/repository.ts";

const show = (box: Sandbox, object: string) => git(box, "show", object);
const subjects = (box: Sandbox, branch: string) => git(box, "log", "--format=%s", branch).trim().split("\n");

test("a run on a branch neither sees nor touches uncommitted work, and leaves its own in commits", async () => {
  const steps = [
    { id: "one", run: "cat a > seen; git branch --show-current >> seen; git add seen; git commit -qm Mine" },
    { id: "two", run: "git remote get-url origin > rest" },
  ];
  const box = repository(steps, { a: "committed\n" });
  git(box, "remote", "add", "origin", "../nowhere");
  box.write({ a: "dirty\n" });

  expect(await box.json("run", "w.md", "--on-branch", "fix")).toMatchObject({ status: "completed", branch: "fix" });

  expect([show(box, "fix~:seen"), show(box, "fix:rest")]).toEqual([
    "committed\nfix\n",
    expect.stringMatching(/nowhere/),
  ]);
  expect(subjects(box, "fix")).toEqual(["Add the work of w", "Mine", "commit"]);
  expect(git(box, "status", "--porcelain", "--branch")).toBe("## main\n M a\n");
});

test("the workflow can name the branch by a param, copy ignored files and set the checkout up", async () => {
  const workspace = { branch: { from: "params.name" }, copy: ["local"], setup: "echo made > built" };
  const steps = [{ id: "use", run: "cat local built > used" }];
  const box = repository({ params: { name: { type: "string" } }, workspace, steps }, { ".gitignore": "local\n" });
  box.write({ local: "copied\n" });

  expect((await box.json("run", "w.md", "--name", "topic")).error).toBe(null);

  expect(git(box, "diff", "--name-only", "main", "topic")).toBe("used\n");
  expect(show(box, "topic:used")).toBe("copied\nmade\n");
});

test.each([
  [["--on-branch", "main"], "BRANCH_IN_USE"],
  [["--on-branch", "a..b"], "BRANCH_INVALID"],
  [["--on-branch", "fix", "--start-point", "missing"], "BRANCH_INVALID"],
])("%j is refused with %s before a run is stored", async (args, code) => {
  const box = repository([{ id: "work", run: mark() }]);
  expect((await box.json("run", "w.md", ...args)).error.code).toBe(code);
  expect([await box.json("list"), marks(box)]).toEqual([[], []]);
});

test("a failed run has published its commits, and a rerun goes back by adding one", async () => {
  const steps = (word: string, end: string) => [
    { id: "first", run: `${mark()}; echo first > a` },
    { id: "second", run: `${mark()}; echo ${word} >> a; git commit -qam ${word}; ${end}` },
  ];
  const box = repository(steps("old", "false"), { a: "" });
  await box.run("run", "w.md", "--on-branch", "fix");
  const old = git(box, "rev-parse", "fix").trim();
  expect(show(box, "fix:a")).toBe("first\nold\n");

  box.write({ "w.md": workflow({ steps: steps("new", "true") }) });
  expect(await box.json("rerun")).toMatchObject({ status: "completed", branch: "fix" });

  expect([show(box, "fix:a"), marks(box)]).toEqual(["first\nnew\n", ["first", "second", "second"]]);
  expect(git(box, "merge-base", old, "fix").trim()).toBe(old);
});

test("a killed run on a branch is resumed with its files, and repeats nothing", async () => {
  const hold = `${mark()}; until [ -e "$HOME/go" ]; do sleep 0.02; done; echo two >> a`;
  const box = repository({
    workspace: "branch",
    steps: [
      { id: "one", run: "echo one > a" },
      { id: "two", run: hold },
    ],
  });
  const running = box.start("run", "w.md");
  await until(() => marks(box).length > 0);
  await running.kill("SIGKILL");
  box.write({ "../home/go": "" });

  const { branch } = await box.json("resume");

  expect([show(box, `${branch}:a`), marks(box)]).toEqual(["one\ntwo\n", ["two"]]);
});

test("a secret that is left uncommitted blocks the run, and reaches no commit", async () => {
  const box = repository([{ id: "work", run: 'echo "$API_KEY" > conf' }]);
  box.env.API_KEY = "kumquat-zebra-7";
  const { error } = await box.json("run", "w.md", "--on-branch", "fix");
  expect(error).toMatchObject({ code: "SECRET_FOUND", message: expect.stringContaining("conf") });
  expect(git(box, "cat-file", "--batch-all-objects", "--batch")).not.toContain("kumquat");
});

test("a rerun that would move the user's HEAD is refused, and can fork to a branch", async () => {
  const steps = (word: string) => [
    { id: "first", run: `${mark()}; echo first > a` },
    { id: "second", run: `echo ${word} >> a; git commit -qm ${word} a` },
  ];
  const box = repository(steps("old"), { a: "" });
  await box.run("run", "w.md");
  box.write({ "w.md": workflow({ steps: steps("new") }) });

  expect((await box.json("rerun")).error).toMatchObject({
    code: "TREE_CHANGED",
    hint: expect.stringContaining("--on-branch"),
  });
  expect((await box.json("rerun", "--on-branch", "again")).error).toBe(null);

  expect([show(box, "again:a"), box.read("a"), marks(box)]).toEqual(["first\nnew\n", "first\nold\n", ["first"]]);
});

test("a fork commits none of the user's uncommitted files", async () => {
  const box = repository([{ id: "work", run: "cat private > /dev/null; echo work > b" }], { a: "" });
  await box.sh("echo private > private; echo staged > a; git add a; pawl run w.md");
  expect((await box.json("rerun", "--on-branch", "fork", "--from", "work")).error).toBe(null);
  expect(git(box, "diff", "--name-only", "main", "fork")).toBe("b\n");
});

test("a rerun that lacks the old run's secret still keeps it out of commits and diffs", async () => {
  const box = repository({ workspace: { branch: "fix" }, steps: [{ id: "work", run: 'echo "$API_KEY" > conf' }] });
  await box.sh("API_KEY=kumquat-zebra-7 pawl run w.md");
  for (const _generation of [1, 2]) expect((await box.json("rerun")).error.code).toBe("SECRET_FOUND");
  expect((await box.run("diff")).stdout).toContain("+[redacted]");
});

test.each([
  ["leaves the branch", "git checkout -q main", "switch fix"],
  ["works in a repository inside", "git init -q inner; echo work > inner/a", "inner"],
])("a run whose step %s does not complete, and keeps its commits and its checkout", async (_name, script, named) => {
  const box = repository([{ id: "work", run: `touch a; git add a; git commit -qm Mine; ${script}` }]);
  const { id, error } = await box.json("run", "w.md", "--on-branch", "fix");
  expect([error.code, error.message + error.hint]).toEqual(["TREE_CHANGED", expect.stringContaining(named)]);
  expect(subjects(box, "fix")).toEqual(["Mine", "commit"]);

  await box.sh(`cd ${box.home}/runs/${id}/checkout; git switch fix; rm -rf inner`);
  expect((await box.json("resume", "--keep-files")).status).toBe("completed");
});

test("gc spares a run whose checkout has work that is not on its branch", async () => {
  const box = repository([{ id: "work", run: "touch a; false" }]);
  const { id } = await box.json("run", "w.md", "--on-branch", "fix");
  const gc = () => box.json("gc", "--older-than", "0", "--yes");
  expect((await gc()).runs).toMatchObject([{ spared: expect.stringContaining("not on its branch") }]);
  await box.sh(`rm -r ${box.home}/runs/${id}/checkout`);
  expect((await gc()).removedRuns).toEqual([id]);
});

test("a branch that only a remote has is continued, and a name that git cannot add is refused", async () => {
  const box = repository([{ id: "work", run: "cat theirs" }]);
  await box.sh(`git switch -qc topic; echo theirs > theirs; git add .; git commit -qm Theirs; git switch -q main
    git update-ref refs/remotes/origin/topic topic; git branch -qD topic`);
  expect((await box.json("run", "w.md", "--on-branch", "topic")).output).toBe("theirs");
  expect((await box.json("run", "w.md", "--on-branch", "topic/more")).error.code).toBe("BRANCH_INVALID");
});

test("a run says when its branch lacks the user's commits, and where its files are when it stops short", async () => {
  const box = repository([{ id: "one", run: "echo made > made; test -e list" }]);
  expect((await box.run("run", "w.md", "--on-branch", "night")).stderr).not.toContain("already exists");
  box.write({ list: "a task\n" });
  git(box, "add", "list");
  git(box, "commit", "-qm", "List");

  const { stderr } = await box.run("run", "w.md", "--on-branch", "night");

  expect(stderr).toContain(
    "The branch night already exists, so the run continues it, and does not see 1 commit of HEAD.",
  );
  const [, checkout] = /Until then it is in (.*)/.exec(stderr) ?? [];
  expect(box.read(`${checkout}/made`)).toBe("made\n");
});
