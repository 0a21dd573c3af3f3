import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { type SpawnOptions, sandbox, workflow } from "../support/pawl.ts";

function repository(setup: string) {
  const box = sandbox();
  execFileSync("sh", ["-ec", `git init -qb main; ${setup}`], { cwd: box.cwd, env: box.env });
  /** The diff of a step that runs this script. */
  const diffOf = async (script: string, options?: SpawnOptions) => {
    box.write({ "../w.md": workflow({ steps: [{ id: "work", run: script }] }) });
    const { code, stdout, stderr } = await box.sh(`pawl run ${box.root}/w.md >&2 && pawl diff work`, options);
    expect(code, stderr).toBe(0);
    return stdout;
  };
  return Object.assign(box, { diffOf });
}

const COMMIT = "echo one > a; echo gone > b; echo '*.log' > .gitignore; git add .; git commit -qm first";
const changedLines = (diff: string) => diff.split("\n").filter((line) => /^[+-]\w/.test(line));

function contentsOf(folder: string) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map(({ parentPath, name }) => [join(parentPath, name), readFileSync(join(parentPath, name), "base64")]);
}

test("a diff holds what changed in the step, untracked files too, and the repository is untouched", async () => {
  const r = repository(`${COMMIT}; echo staged > c; git add c; echo earlier > d; git update-index --split-index`);
  const before = contentsOf(join(r.cwd, ".git"));
  const diff = await r.diffOf("echo two > a; rm b; echo new > 'é f'; echo noise > x.log");
  expect(changedLines(diff)).toEqual(["-one", "+two", "-gone", "+new"]);
  expect(diff).toContain("é f");
  expect(contentsOf(join(r.cwd, ".git"))).toEqual(before);
});

test("work that was committed meanwhile is in the diff", async () => {
  expect(changedLines(await repository(COMMIT).diffOf("echo two > a; git commit -qam second"))).toEqual([
    "-one",
    "+two",
  ]);
});

test("a repository with no commit, holding another with none", async () => {
  expect(changedLines(await repository("git init -q inner").diffOf("echo new > a"))).toEqual(["+new"]);
});

test("a subfolder of a linked worktree, under a path with a colon", async () => {
  const r = repository(
    `${COMMIT}; git clone -q . ../a:b; git -C ../a:b worktree add -q ../linked; mkdir ../linked/sub`,
  );
  const diff = await r.diffOf("echo two > ../a; echo new > f", { cwd: "../linked/sub" });
  expect(changedLines(diff)).toEqual(["-one", "+two", "+new"]);
  expect(diff).toContain("b/sub/f");
});

test("the user's diff drivers, colours and hooks play no part", async () => {
  const r = repository(`${COMMIT}; echo '* diff=x' > .gitattributes
    git config color.ui always; git config diff.external false; git config diff.x.textconv 'echo converted'
    printf '#!/bin/sh\\necho ran > hook' > .git/hooks/post-index-change; chmod +x .git/hooks/*`);
  expect(changedLines(await r.diffOf("echo two > a"))).toEqual(["-one", "+two"]);
  expect(r.exists("hook")).toBe(false);
});

test("Pawl's own files inside the work tree are no part of a diff", async () => {
  const r = repository(COMMIT);
  expect(changedLines(await r.diffOf("echo two > a", { env: { PAWL_HOME: r.path("state") } }))).toEqual([
    "-one",
    "+two",
  ]);
});

test("a run outside a repository, or in a folder that git ignores, has no diff", async () => {
  const r = repository(`${COMMIT}; mkdir ignored.log`);
  r.write({ "../w.md": workflow({ steps: [{ id: "work", run: "touch made" }] }) });
  for (const cwd of ["..", "ignored.log"]) {
    const { json } = await r.sh(`pawl run ${r.root}/w.md >&2 && pawl diff work --json`, { cwd });
    expect(json.error.code).toBe("NO_CHECKPOINTS");
  }
});

test("each step has a diff of its own, and the run has their sum", async () => {
  const r = repository(COMMIT);
  const steps = [
    { id: "one", run: "echo two > a; echo brief > c" },
    { id: "two", run: "echo three > a; rm c" },
  ];
  r.write({ "../w.md": workflow({ steps }) });
  const { id } = await r.json("run", "../w.md");
  r.write({ a: "later\n" });
  const linesOf = async (...step: string[]) => changedLines((await r.run("diff", id, ...step)).stdout);
  expect([await linesOf("one"), await linesOf("two"), await linesOf()]).toEqual([
    ["-one", "+two", "+brief"],
    ["-two", "+three", "-brief"],
    ["-one", "+three"],
  ]);
});

test.each([
  ["an attribute", "echo '* -diff' > .gitattributes; echo two > a"],
  ["an attribute outside the tree", "mkdir -p .git/info; echo 'a binary' > .git/info/attributes; echo two > a"],
  ["a driver", "echo '/a diff=x' > .gitattributes; git config diff.x.binary true; echo two > a"],
  ["a NUL", "printf 'two\\n# a comment with \\0\\n' > a"],
  ["assume-unchanged", "git update-index --assume-unchanged a; echo two > a"],
  ["skip-worktree", "git update-index --skip-worktree a; echo two > a"],
])("%s hides no change, and a binary file is only named", async (_how, script) => {
  const diff = await repository(COMMIT).diffOf(`${script}; printf '\\377\\0x' > image`);
  expect(changedLines(diff)).toEqual(["-one", "+two"]);
  expect(diff).toContain("Binary files /dev/null and b/image differ");
});

test("a diff holds the edits in submodules and in other repositories inside, whose settings run nothing", async () => {
  const r = repository(`${COMMIT}; git clone -q . ../lib; git clone -q . clone
    git -C ../lib -c user.name=a -c user.email=a@example.invalid commit -q --allow-empty -m Own
    for name in lib bare same; do git -c protocol.file.allow=always submodule -q add ../lib $name; done
    git config -f .gitmodules submodule.lib.ignore all; git submodule -q deinit -f bare; echo earlier > lib/c`);
  const diff = await r.diffOf(`echo two > lib/a; rm lib/b; echo three > bare/d; echo own > clone/a
    echo '* filter=x' > clone/.gitattributes; git -C clone config filter.x.clean "echo ran > $PWD/filter; cat"
    git init -q new; git init -q new/deep; echo five > new/deep/e`);
  const lines = changedLines(diff);
  expect(lines).toEqual(["+three", "-one", "+own", "-one", "+two", "-gone", "+five"]);
  expect([diff.includes("b/new/deep/e"), diff.includes("same"), r.exists("filter")]).toEqual([true, false, false]);
  expect(await r.diffOf("rm -rf clone")).toContain("-own");
});

test("an edit to the workflow is no change of a rerun's step, and an item in a shared folder has no diff", async () => {
  const r = repository(COMMIT);
  const write = (word: string) =>
    r.write({ "w.md": workflow({ steps: [{ id: "each", map: { over: [1, 2] }, run: `echo ${word} > a` }] }) });
  write("old");
  await r.run("run", "w.md");
  write("new");
  const { id } = await r.json("rerun");
  expect((await r.run("diff", "each")).stdout.match(/^diff .*/gm)).toEqual(["diff --git a/a b/a"]);
  expect((await r.json("diff", id, "each[0]")).error.code).toBe("UNIT_NOT_FOUND");
});
