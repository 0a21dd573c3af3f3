import { expect, test } from "vitest";
import { until } from "../support/pawl.ts";
import { git, marks, repository, scripts, worktrees } from "./repository.ts";

test("gc says what it would remove, removes it only when told, and keeps work that has not landed", async () => {
  const box = repository([scripts(["touch a; seq 1000 > cache", "touch b"])], { ".gitignore": "cache\n" });
  const { id } = await box.json("run", "w.md");
  await box.run("land", id, "work[0]");
  const [kept] = worktrees(box);

  expect((await box.run("gc")).stdout).toMatch(new RegExp(`remove +${id} +work\\[0\\] +4\\.\\d kB +${kept}`));
  expect(worktrees(box)).toEqual([kept]);
  expect((await box.json("gc", "--yes")).removed).toBe(true);

  expect([worktrees(box), git(box, "for-each-ref", "--format=%(refname)", "refs/pawl")]).toEqual([
    [],
    expect.stringMatching(/^\S+\/work-1-\w+\/work\n$/),
  ]);
  git(box, "gc", "-q", "--prune=now");
  expect([(await box.run("land", id)).code, git(box, "status", "--porcelain")]).toEqual([0, "?? a\n?? b\n"]);
  await box.run("gc", "--yes");
  expect(git(box, "for-each-ref", "refs/pawl")).toBe("");
});

test("gc spares a run that can go on. Named, a stopped one loses its worktree and not its work", async () => {
  const work = 'echo x >> x; echo wrote >> "$HOME/ran"; until [ -e "$HOME/go" ]; do sleep 0.02; done';
  const box = repository([scripts([work], { land: true })]);
  const running = box.start("run", "w.md");
  await until(() => marks(box).length === 2);
  const { id } = await box.json("status");

  expect((await box.json("gc", id, "--yes")).error.code).toBe("RUN_HELD");
  await running.kill("SIGINT");
  expect(await box.json("gc", "--yes")).toMatchObject({
    removed: false,
    worktrees: [{ spared: expect.stringContaining("interrupted") }],
  });
  await box.run("gc", id, "--yes");

  expect(worktrees(box)).toEqual([]);
  box.write({ "../home/go": "" });
  expect([(await box.json("resume")).status, box.read("x")]).toEqual(["completed", "x\nx\n"]);
});

test("gc spares the worktree of an open brief, and what is written there once it has gone is never passed over", async () => {
  const box = repository([{ id: "fix", engine: "driver", isolation: "worktree", land: true }], {}, "## fix\nFix it.");
  const { id } = await box.json("run", "w.md");
  const [{ folder }] = (await box.json("brief")).units;
  expect(await box.json("gc", id, "--yes")).toMatchObject({ removed: false });

  await box.run("cancel", id);
  expect(await box.json("gc", id, "--yes")).toMatchObject({ removed: true });
  await box.run("resume");
  box.write({ [`${folder}/late`]: "work" });

  expect((await box.json("report", id, "fix", "--result", "Done")).error.code).toBe("WORKTREE_MISSING");
  expect(box.read(`${folder}/late`)).toBe("work");
});

test("gc keeps work that was forced in, whose side of a binary conflict is nowhere else", async () => {
  const box = repository([scripts(["printf '\\0unit' > logo"])], { logo: "\0old" });
  const { id } = await box.json("run", "w.md");
  box.write({ logo: "\0mine" });
  await box.run("land", id, "work", "--force");

  await box.run("gc", "--yes");

  const [{ ref }] = await box.json("diff", id);
  expect([box.read("logo"), git(box, "show", `${ref}:logo`)]).toEqual(["\0mine", "\0unit"]);
});

test("a kept worktree that a person has edited since stays, and its row says why", async () => {
  const box = repository([scripts(["touch b cache"], { land: true })], { a: "one\n", ".gitignore": "cache\n" });
  await box.run("run", "w.md");
  const [folder] = worktrees(box);
  await box.sh(`echo mine > ${folder}/a`);

  expect((await box.run("gc", "--yes", "--older-than", "0")).stdout).toContain("edited after its unit ended");
  expect(box.read(`${folder}/a`)).toBe("mine\n");

  await box.sh(`echo one > ${folder}/a`);
  await box.run("gc", "--yes");
  expect(worktrees(box)).toEqual([]);
});
