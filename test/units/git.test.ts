import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createUnits } from "../../src/units/index.ts";
import { rig } from "./rig.ts";

function repository(setup: string) {
  const r = rig();
  const sh = (script: string, cwd = r.cwd) => execFileSync("sh", ["-ec", script], { cwd, env: r.options.env });
  sh(`git init -qb main; git config user.name test; git config user.email test@example.invalid; ${setup}`);
  /** The diff that a script makes. */
  const diffOf = async (script: string, cwd = r.cwd, units = r.units) => {
    const base = await units.snapshot("run", cwd);
    sh(script, cwd);
    return units.host.diff(cwd, base as string);
  };
  return { ...r, sh, diffOf };
}

const COMMIT = "echo one > a; echo gone > b; echo '*.log' > .gitignore; git add .; git commit -qm first";
const changedLines = (diff: string) => diff.split("\n").filter((line) => /^[+-]\w/.test(line));

function contentsOf(folder: string) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map(({ parentPath, name }) => [join(parentPath, name), readFileSync(join(parentPath, name), "base64")]);
}

test("a diff holds what changed since the snapshot, untracked files too, and the repository is untouched", async () => {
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
  const diff = await r.diffOf("echo two > ../a; echo new > f", join(r.root, "linked/sub"));
  expect(changedLines(diff)).toEqual(["-one", "+two", "+new"]);
  expect(diff).toContain("b/sub/f");
});

test("the user's diff drivers, colours and hooks play no part", async () => {
  const r = repository(`${COMMIT}; echo '* diff=x' > .gitattributes
    git config color.ui always; git config diff.external false; git config diff.x.textconv 'echo converted'
    printf '#!/bin/sh\\necho ran > hook' > .git/hooks/post-index-change; chmod +x .git/hooks/*`);
  expect(changedLines(await r.diffOf("echo two > a"))).toEqual(["-one", "+two"]);
  expect(r.read("hook")).toBe("");
});

test("Pawl's own files inside the work tree are no part of a diff", async () => {
  const r = repository(COMMIT);
  const units = createUnits({ ...r.options, folder: join(r.cwd, "state") });
  expect(await r.diffOf("echo log > state/run/file", r.cwd, units)).toBe("");
});

test("there is no snapshot outside a repository, in an ignored folder, or without git", async () => {
  const r = repository(`${COMMIT}; mkdir ignored.log`);
  expect(await r.units.snapshot("run", r.root)).toBeNull();
  expect(await r.units.snapshot("run", join(r.cwd, "ignored.log"))).toBeNull();
  expect(await createUnits({ ...r.options, env: { PATH: r.root } }).snapshot("run", r.cwd)).toBeNull();
});

test("a snapshot that has gone is an error, and not an empty diff", async () => {
  const r = repository(COMMIT);
  await expect(r.units.host.diff(r.cwd, `run/${"1".repeat(40)}`)).rejects.toMatchObject({ code: "GIT_FAILED" });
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
  const lines = changedLines(diff).filter((line) => !line.includes("Subproject"));
  expect(lines).toEqual(["-one", "-gone", "+three", "-one", "+own", "-one", "+two", "-gone", "+five"]);
  expect([diff.includes("b/new/deep/e"), diff.includes("same"), r.read("filter")]).toEqual([true, false, ""]);
  expect(await r.diffOf("rm -rf clone")).toContain("-Subproject");
});
