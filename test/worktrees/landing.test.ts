import { chmodSync, readFileSync, rmSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { workflow } from "../support/pawl.ts";
import { edit, follow, git, mark, marks, repository, scripts, TEN_LINES, worktrees } from "./repository.ts";

const landing = (over: string[], keys = {}) => scripts(over, { land: true, ...keys });
const asUser = (script: string) => `(cd "$PAWL_ROOT"; ${script})`;

test("when landing fails, a commit, an edit, an untracked and an ignored file can all be recovered", async () => {
  const work = `echo c > committed; git add .; git commit -qm "its own"; echo unit > f; echo u > untracked; echo i > ignored`;
  const box = repository([landing([`${work}; ${asUser("echo user > f")}`])], { f: "f\n", ".gitignore": "ignored\n" });

  const { code, stderr } = await box.run("run", "w.md");

  const [{ ref, worktree }] = await box.json("diff");
  expect([code, box.read("f"), git(box, "status", "--porcelain")]).toEqual([3, "user\n", " M f\n"]);
  expect(stderr).toMatch(/LAND_CONFLICT.* in f\n/);
  expect(stderr).toMatch(new RegExp(`work\\[0\\] +\\d+ B +${worktree}`));
  git(box, "gc", "-q", "--prune=now");
  expect(["committed", "f", "untracked"].map((name) => git(box, "show", `${ref}:${name}`))).toEqual([
    "c\n",
    "unit\n",
    "u\n",
  ]);
  expect(git(box, "log", "--format=%s", ref)).toContain("its own");
  expect(box.read(`${worktree}/ignored`)).toBe("i\n");
});

test("of three units, two on one line, while the branch moves: two land, and the printed commands finish the third", async () => {
  const moves = asUser(`${edit("f", "10", "moved")}; git commit -qam moved`);
  const over = [edit("f", "1", "first"), edit("f", "1", "second"), `${edit("f", "5", "third")}; ${moves}`];
  const box = repository([landing(over), { id: "after", run: "head -1 f" }], { f: TEN_LINES });
  const merged = (line: string) => `${line}\n2\n3\n4\nthird\n6\n7\n8\n9\nmoved\n`;

  const { status, error } = await box.json("run", "w.md");

  expect([status, error.code, box.read("f")]).toEqual(["blocked", "LAND_CONFLICT", merged("first")]);
  expect(error.message).toMatch(/Item 1 .* in f$/);
  expect((await box.json("resume")).error.code).toBe("LAND_CONFLICT");
  expect((await follow(box, error.hint, "--force")).stdout).toContain("conflict to resolve: f");
  expect(box.read("f")).toMatch(/^<{7} .*before\nfirst\n={7}\nsecond\n>{7} .*work\n2\n/);
  expect((await box.json("resume")).error.message).toContain("markers remain in f");
  box.write({ f: merged("both") });
  expect(await box.json("resume")).toMatchObject({ status: "completed", output: "both" });
  expect([marks(box), git(box, "log", "--format=%s"), git(box, "status", "--porcelain")]).toEqual([
    ["work0", "work1", "work2"],
    "moved\ncommit\n",
    " M f\n",
  ]);
});

test("work that passes alone and fails merged does not land, and can be given up", async () => {
  const gate = { each: true, run: "if [ -e a ] && [ -e b ]; then echo a and b clash; exit 1; fi" };
  const box = repository([landing(["touch a", "touch b", "touch c"], { gate })]);

  const { error } = await box.json("run", "w.md");

  expect(error).toMatchObject({ code: "LAND_CHECK_FAILED", tail: "a and b clash" });
  expect((await box.run("land")).code).toBe(3);
  expect((await follow(box, error.hint, "--skip")).code).toBe(0);
  expect((await box.json("resume")).status).toBe("completed");
  expect([git(box, "status", "--porcelain"), worktrees(box)]).toEqual(["?? a\n?? c\n", []]);
  expect((await box.run("diff", "work[1]")).stdout).toContain("b/b");
  expect((await box.run("status")).stdout).toContain("Given up, and not landed: work[1]");
});

test("what the user writes while the merged tree is checked is merged in and checked too", async () => {
  const meddle = asUser(`grep -q user f || { ${edit("f", "10", "user")}; }`);
  const gate = {
    each: true,
    run: `if [ -e "$HOME/gated" ]; then ${mark("$(tail -1 f)")}; ${meddle}; fi; touch "$HOME/gated"`,
  };
  const box = repository([landing([edit("f", "1", "unit")], { gate })], { f: TEN_LINES });

  expect((await box.json("run", "w.md")).status).toBe("completed");

  expect(box.read("f")).toBe("unit\n2\n3\n4\n5\n6\n7\n8\n9\nuser\n");
  expect(marks(box)).toEqual(["10", "user", "work0"]);
});

test("files of the user's that git does not see are never overwritten", async () => {
  const over = [
    "echo unit > local; git add -f local",
    "rm -r dir; touch dir",
    "mkdir out; touch out/x; git add -f out",
  ];
  const box = repository([landing(over)], { ".gitignore": "local\nout\n", "dir/a": "" });
  box.write({ local: "user\n", "dir/local": "user\n", out: "user\n" });

  const { steps } = await box.json("run", "w.md");

  expect(steps[0].failures.map(({ error }: any) => [error.code, error.message.split(" ").at(-1)])).toEqual(
    ["local", "dir", "out/x"].map((name) => ["LAND_IN_THE_WAY", name]),
  );
  expect(["local", "dir/local", "out", "dir/a"].map((name) => box.read(name)).join("")).toBe("user\n".repeat(3));
  rmSync(box.path("local"));
  expect([(await box.run("land", "work[0]")).code, box.read("local")]).toEqual([0, "unit\n"]);
});

test("modes, links, deletions, renames, binary files, line ends and odd names land as they were made", async () => {
  const work = `chmod +x tool; echo more >> private; ln -s nowhere dangling; rm gone/deep/file; mv old new
    rm file; mkdir file; echo x > file/inner; rm -r folder; echo x > folder; rm -r linked; ln -s file linked
    rm link; echo plain > link; printf '\\0\\377\\1' > binary; printf 'a\\r\\nb\\r\\n' > dos.bat
    for name in '-rf' ':(glob)*' 'sp ace "q"' "$(printf 'new\\nline')" 'naïve' ${process.platform === "linux" ? `"$(printf 'latin\\351')"` : ""}; do echo odd > "./$name"; done`;
  const files = {
    tool: "",
    private: "",
    "gone/deep/file": "",
    file: "",
    "folder/a": "",
    "linked/inner": "y",
    old: TEN_LINES,
  };
  const box = repository([landing([`${work}; ${asUser(edit("old", "5", "user"))}`])], {
    ...files,
    ".gitattributes": "*.bat eol=crlf\n",
  });
  chmodSync(box.path("private"), 0o600);
  await box.sh(`ln -s tool link; cp -a . ../expected; cd ../expected; ${edit("old", "5", "user")}; ${work}`);
  const index = readFileSync(box.path(".git/index"));

  expect((await box.json("run", "w.md")).error).toBe(null);

  const { stdout, stderr } = await box.sh("diff -r --no-dereference -x .git . ../expected");
  expect(stdout + stderr).toBe("");
  expect(["tool", "private"].map((name) => statSync(box.path(name)).mode & 0o777)).toEqual([0o755, 0o600]);
  expect([readFileSync(box.path(".git/index")), worktrees(box)]).toEqual([index, []]);
});

test("work in a repository inside the worktree blocks the landing, and is kept", async () => {
  const box = repository([landing(["touch a; git init -q inner; touch inner/b"])]);

  const { error } = await box.json("run", "w.md");

  expect(error.message).toMatch(/another repository.*: inner$/);
  expect((await follow(box, error.hint, "--force")).code).toBe(0);
  expect([git(box, "status", "--porcelain"), box.exists(`${worktrees(box)[0]}/inner/b`)]).toEqual([
    "?? a\n?? inner/\n",
    true,
  ]);
});

test("a child's work that missed its parent's worktree is never said to have landed", async () => {
  const child = workflow({ steps: [scripts(["touch inner"]), { id: "own", run: "touch outer cache" }] });
  const box = repository([{ id: "child", uses: "./child.md", isolation: "worktree" }], {
    "child.md": child,
    ".gitignore": "cache\n",
  });
  await box.run("run", "w.md");

  expect(await box.json("land")).toMatchObject([
    { unit: "child/work[0]", status: "accepted", error: { code: "FOLDER_MISSING" } },
    { unit: "child", status: "landed" },
  ]);

  expect(git(box, "status", "--porcelain")).toBe("?? outer\n");
  expect(await box.json("land", "child/work[0]", "--skip")).toMatchObject([{ status: "skipped" }]);
});

test("work lands with core.ignoreStat and a folder that cannot be written, and a private file stays private", async () => {
  const work = "echo new >> a; echo key > key; chmod 600 key; mkdir -p fixed; echo b > fixed/b; chmod 500 fixed";
  const box = repository([scripts([work], { land: true })], { a: "old\n" });
  git(box, "config", "core.ignoreStat", "true");
  expect((await box.json("run", "w.md")).error).toBe(null);
  expect([box.read("a"), box.read("fixed/b"), worktrees(box)]).toEqual(["old\nnew\n", "b\n", []]);
  expect(statSync(box.path("key")).mode & 0o777).toBe(0o600);
});
