import { expect, test } from "vitest";
import { commitAll, git, repository, scripts, worktrees } from "./repository.ts";

const GIT = "git -c protocol.file.allow=always";

test("an edit in a submodule lands; its commits, and work in a clone, are shown, block the landing, and outlast `gc`", async () => {
  const work = [
    "rm lib/a",
    "cd lib; git rm -q a; git commit -qm Mine",
    "echo edited > clone/a",
    "rm clone/a",
    "touch b clone/.git/index",
  ];
  const setup = `${GIT} submodule -q update --init; git clone -q "$PAWL_ROOT/../lib" clone`;
  const box = repository([scripts(work, { setup })], { a: "one\n" });
  await box.sh(
    `git clone -q . ../lib; git -C ../lib commit -q --allow-empty -m Own; ${GIT} submodule -q add ../lib lib`,
  );
  commitAll(box);
  const { id } = await box.json("run", "w.md");

  await box.run("gc", "--yes");

  const diffs = (await box.json("diff")).map(({ diff }: { diff: string }) => diff);
  expect(diffs.slice(0, 3)).toEqual(
    [/a\/lib\/a.*\n-one/s, /a\/lib\/a.*\n-one/s, /b\/clone\/a.*\n\+edited/s].map((each) => expect.stringMatching(each)),
  );
  expect([diffs[0], diffs[4]].join()).not.toContain("clone");
  const codes = (await box.json("land")).map(({ error }: { error?: { code: string } }) => error?.code);
  expect(codes).toEqual([undefined, ...Array(3).fill("LAND_CONFLICT"), undefined]);
  expect(worktrees(box).map((folder) => git(box, "-C", `${folder}/lib`, "log", "-1", "--format=%s"))).toContain(
    "Mine\n",
  );

  await box.run("land", id, "work[1]", "--skip");
  await box.run("gc", id, "--yes");
  expect(worktrees(box)).toHaveLength(2);
});

test("an edit to a file that git was told not to look at lands", async () => {
  const work = "git update-index --assume-unchanged a; git update-index --skip-worktree b; echo two | tee a b";
  const box = repository([scripts([work], { land: true })], { a: "one\n", b: "one\n" });
  await box.run("run", "w.md");
  expect([box.read("a"), box.read("b")]).toEqual(["two\n", "two\n"]);
});
