import { readFileSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { PASS, reject, useModel } from "../flow/project.ts";
import { sandbox, until, workflow } from "../support/pawl.ts";
import { commitAll, git, mark, marks, repository, scripts, worktrees } from "./repository.ts";

const isolated = { id: "work", isolation: "worktree" };

test("in a linked worktree, units see uncommitted work, and no index, stash, HEAD or other checkout changes", async () => {
  const steps = [
    { id: "edit", run: "echo edited > a; echo new > b; rm c" },
    scripts(["cat a b staged; ls; git add -A; echo x > x; git add x; git commit -qm mine"], { land: true }),
  ];
  const box = repository(steps, { "sub/a": "a\n", "sub/c": "c\n" });
  await box.sh(`git worktree add -q -b feature ../linked; cd ../linked/sub
    echo stashed > a; git stash -q; echo one > staged; git add staged; echo two > staged`);
  const state = async () => [
    readFileSync(box.path(".git/worktrees/linked/index")),
    (await box.sh("git stash list; git branch -v; git status -s; git -C ../linked rev-parse --symbolic-full-name HEAD"))
      .stdout,
  ];
  const before = await state();

  // As from a hook, which is given the user's index.
  const env = { GIT_INDEX_FILE: box.path(".git/worktrees/linked/index") };
  const { json } = await box.sh("pawl run ../w.md --json", { cwd: "../linked/sub", env });

  expect(json).toMatchObject({ status: "completed", output: ["edited\nnew\ntwo\na\nb\nstaged"] });
  expect(await state()).toEqual(before);
  expect([box.read("../linked/sub/x"), box.exists("sub/x")]).toEqual(["x\n", false]);
  expect(worktrees(box)).toEqual([box.path("../linked")]);
});

test("bundles' env files and secrets are in no worktree and no git object, and a program's own `secrets` is", async () => {
  const box = repository(
    [{ ...isolated, env: ["env/prod"], run: "find . -type f ! -name .git | sort; test ${#KEY} = 11" }],
    {
      "src/workflows/notes.md": "",
      "src/secrets/index.ts": "",
    },
  );
  box.write({
    ".pawl/env/prod.env": "KEY=${secret:KEY}",
    ".pawl/secrets/KEY": "hush-hush-1",
    "team/workflows/x.md": "",
    "team/env/x.env": "A=hush-hush-2",
    "team/secrets/X": "hush-hush-3",
  });

  const { json } = await box.sh("PAWL_HOME=$PWD/state pawl run w.md --json");

  expect(json.output).toBe("./src/secrets/index.ts\n./src/workflows/notes.md\n./team/workflows/x.md\n./w.md");
  expect(git(box, "cat-file", "--batch-all-objects", "--batch")).not.toMatch(/hush|secret:KEY|SQLite/);
});

test("outside git the run is refused before anything is stored, and a repository needs no commit", async () => {
  const box = sandbox({
    "w.md": workflow({
      steps: [
        { id: "first", run: mark() },
        { id: "child", uses: "./child.md" },
      ],
    }),
    "child.md": workflow({ steps: [{ ...isolated, land: true, run: "cp w.md copy" }] }),
  });

  const { code, json } = await box.run("run", "w.md", "--json");

  expect([code, json.error.code, marks(box), await box.json("list")]).toEqual([2, "NOT_A_REPOSITORY", [], []]);
  expect(json.error.message).toContain("child/work");
  git(box, "init", "-q");
  expect((await box.json("run", "w.md")).status).toBe("completed");
  expect(git(box, "status", "--porcelain")).toBe("?? child.md\n?? copy\n?? w.md\n");
});

test("four processes make eight worktrees each of one repository, and land them all", async () => {
  const over = [..."abcdefgh"];
  const box = repository([
    { ...isolated, map: { over, concurrency: 8 }, land: true, run: 'touch "$PAWL_RUN_ID-$PAWL_ITEM.made"' },
  ]);

  const runs = await Promise.all([1, 2, 3, 4].map(() => box.json("run", "w.md")));

  expect(runs.map(({ error }) => error)).toEqual([null, null, null, null]);
  expect(git(box, "status", "--porcelain").match(/\.made$/gm)).toHaveLength(32);
  expect(worktrees(box)).toEqual([]);
});

test("later tries, the check and the judge work in one worktree, and what setup made is no part of the work", async () => {
  const setup = `${mark("setup")}; mkdir deps; touch deps/lib unignored; echo changed > lock; ln -s "$PAWL_ROOT" root`;
  const run = "echo try >> tries; git add -A; git commit -qm all";
  const gate = { run: "test -e deps/lib; test $(wc -l < tries) -ge 2", max_loops: 3 };
  const box = repository(
    { defaults: { setup }, steps: [{ ...isolated, land: true, run, gate }] },
    { ".gitignore": "deps\npawl.yaml\n", lock: "lock\n" },
    "## work\n\n### gate\n\nIt tried.\n",
  );
  const model = await useModel(box, ({ index }) => (index === 0 ? reject("Once more.") : PASS));

  expect(await box.json("run", "w.md")).toMatchObject({ status: "completed", usage: { units: 3 } });

  expect([git(box, "status", "--porcelain"), box.read("tries")]).toEqual(["?? tries\n", "try\ntry\ntry\n"]);
  expect(model.requests[1].text.match(/^diff --git.*/gm)).toEqual(["diff --git a/tries b/tries"]);
  // Once for the unit, and once for the merged tree.
  expect([marks(box), worktrees(box)]).toEqual([["setup", "setup"], []]);
});

test("a failed setup fails the unit with its output, and a resume starts from a clean worktree", async () => {
  const setup = 'mkdir once; echo no network; test -e "$HOME/mended"';
  const box = repository([{ ...isolated, setup, run: mark() }]);

  const { error } = await box.json("run", "w.md");

  expect(error).toMatchObject({ message: expect.stringContaining("setup failed"), tail: "no network" });
  expect([marks(box), worktrees(box)]).toEqual([[], []]);
  box.write({ "../home/mended": "" });
  expect([(await box.json("resume")).status, marks(box)]).toEqual(["completed", ["work"]]);
});

test("the logs show what setup printed, once and before its unit, on each making of the worktree", async () => {
  const setup = 'echo "readying $PAWL_ITEM_INDEX"; test -f "$HOME/ready"';
  const box = repository([scripts(["echo done"], { setup, gate: { each: true, run: "true" } })]);
  await box.run("run", "w.md");
  box.write({ "../home/ready": "" });
  await box.run("resume");

  expect(await box.json("logs")).toMatchObject([
    { unit: "work[0]/setup", attempt: 1, text: "readying 0\n" },
    { unit: "work[0]/setup", attempt: 2, text: "readying 0\n" },
    { unit: "work[0]", text: "done\n" },
  ]);
});

test("a failed item does not land, even by command, and a resume goes on from its work", async () => {
  const box = repository([
    scripts(
      ["touch a", 'echo half >> b; git add b; git commit -qm half; test -e "$HOME/mended"; git log --format=%s -2'],
      { land: true },
    ),
  ]);

  const failed = await box.json("run", "w.md");

  expect([failed.status, git(box, "status", "--porcelain")]).toEqual(["failed", "?? a\n"]);
  expect((await box.json("land", failed.id, "work[1]", "--force")).error.code).toBe("NOT_ACCEPTED");
  expect((await box.run("diff", "work[1]")).stdout).toContain("+half");
  box.write({ "../home/mended": "" });
  expect((await box.json("resume")).output).toEqual([null, "half\nhalf"]);
  expect([box.read("b"), marks(box)]).toEqual(["half\nhalf\n", ["work0", "work1", "work1"]]);
});

test("a child workflow works in its step's worktree, lands its own units there, and is resumed there", async () => {
  const child = workflow({
    steps: [
      { id: "one", run: `${mark()}; echo 1 > one` },
      scripts(["cp one two"], { land: true }),
      { id: "three", run: 'test -e "$HOME/mended"; cat one two > three' },
    ],
  });
  const box = repository([{ ...isolated, id: "child", uses: "./child.md", land: true }], { "child.md": child });

  const { id, status } = await box.json("run", "w.md");

  expect([status, git(box, "status", "--porcelain")]).toEqual(["failed", ""]);
  expect(await box.json("diff", id)).toMatchObject([
    { unit: "child/work[0]", status: "landed" },
    { unit: "child", status: "unaccepted", diff: expect.stringContaining("b/two") },
  ]);
  box.write({ "../home/mended": "" });
  expect((await box.json("resume")).status).toBe("completed");
  expect([box.read("three"), marks(box), worktrees(box)]).toEqual(["1\n1\n", ["one", "work0"], []]);
});

test("a rerun copies finished work, which then lands by command, once", async () => {
  const gate = { each: true, run: `${mark("check")}; grep -q '"output":"said"' "$PAWL_CONTEXT"` };
  const box = repository([scripts(["echo a >> a; echo said", "echo b >> b; echo said"], { gate })], { a: "" });
  const first = await box.run("run", "w.md");
  expect(first.stderr).toContain("pawl land");

  const { id } = await box.json("rerun");

  expect([git(box, "status", "--porcelain"), marks(box)]).toEqual(["", ["check", "check", "work0", "work1"]]);
  box.write({ "../all.patch": (await box.run("diff", id)).stdout });
  expect(git(box, "apply", "--numstat", "../all.patch")).toBe("1\t0\ta\n1\t0\tb\n");
  expect((await box.run("land", id)).stdout).toBe("work[0] landed\nwork[1] landed\n");
  commitAll(box);
  rmSync(box.path("b"));
  expect((await box.run("land", id)).stdout).toBe("work[0] landed before\nwork[1] landed before\n");
  expect([box.read("a"), box.exists("b"), marks(box).length]).toEqual(["a\n", false, 6]);
});

test("a unit that outlives its engine is adopted in its worktree, and the loss of that worktree is no success", async () => {
  const hold = `echo x > x$PAWL_ITEM_INDEX; ${mark("holding")}; until [ -e "$HOME/go" ]; do sleep 0.02; done`;
  const box = repository([scripts([hold, hold], { land: true })]);
  const running = box.start("run", "w.md");
  await until(() => marks(box).length === 4);
  await running.kill("SIGKILL");
  const [, lost] = await box.json("diff");
  expect(lost.diff).toContain("b/x1");
  rmSync(lost.worktree, { recursive: true });
  box.write({ "../home/go": "" });

  const { status, error } = await box.json("resume");

  expect([status, error.code, marks(box).length]).toEqual(["blocked", "WORKTREE_MISSING", 4]);
  expect(git(box, "status", "--porcelain")).toBe("?? x0\n");
});

test("after Ctrl-C in setup, the calling agent gets a worktree that was set up afresh, and its work lands", async () => {
  const setup = `mkdir once; ${mark()}; until [ -e "$HOME/go" ]; do sleep 0.02; done`;
  const box = repository([{ ...isolated, engine: "driver", setup, land: true }], {}, "## work\n\nWrite a.\n");
  const running = box.start("run", "w.md");
  await until(() => marks(box).length === 1);
  await running.kill("SIGINT");
  box.write({ "../home/go": "" });

  const { id } = await box.json("resume");
  const [{ folder }] = (await box.json("brief", id)).units;
  box.write({ [`${folder}/a`]: "" });

  expect((await box.json("report", id, "work", "--result", "Done.")).status).toBe("completed");
  expect([git(box, "status", "--porcelain"), worktrees(box)]).toEqual(["?? a\n", []]);
});
