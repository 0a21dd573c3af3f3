import { expect, test } from "vitest";
import type { Sandbox } from "../support/pawl.ts";
import { folder, sh } from "./support.ts";

async function report(box: Sandbox, cwd = ".") {
  const { code, stdout, stderr } = await box.sh(`pawl run ${box.root}/examples/repo-health.md`, { cwd });
  expect(code, stderr).toBe(0);
  return stdout;
}

async function busy() {
  const box = folder({
    "src/é $(touch x).js": "// TODO: one\n// FIXME: two\n",
    "big.bin": "x".repeat(2_500_000),
    "merged.txt": `${"<".repeat(7)} HEAD\n`,
    ".env": "A=1\n",
    ".gitignore": ".env\n",
  });
  await sh(box, "git init -q -b main; git add -f .; git commit -qm Start");
  await sh(box, 'for n in 1 2 3; do echo $n | tee -a src/*.js; git commit -qam "Edit $n"; done; touch new');
  return box;
}

test("it reports on a repository, the same from any folder, and changes nothing", async () => {
  const box = await busy();
  const text = await report(box);
  expect(text).toMatch(
    /^project, on main\n +Last commit .*: Edit 3\n +Commits +4\n +Files +5 tracked\n +Uncommitted +1 /,
  );
  expect(text).toMatch(/lately\n +3 +█+ +src\/é \$\(touch x\)\.js\n\n/);
  expect(text).toMatch(/100% +test\n/);
  expect(text).toMatch(/Largest files\n +2\.5 MB +big\.bin\n/);
  expect(text).toMatch(/left to do\n +2 +src\/é/);
  expect(text).toMatch(/conflict marker: merged\.txt\n.*credential: \.env\n.*ignored: \.env\n$/);
  const ageless = (each: string) => each.replace(/Last commit.*/, "");
  expect(ageless(await report(box, "src"))).toBe(ageless(text));
  expect((await box.sh("git status --porcelain")).stdout).toBe("?? new\n");
});

test("a shallow clone is said to be one, and its only commit is not taken for a change to every file", async () => {
  const box = await busy();
  await sh(box, 'git clone -q --depth 1 "file://$PWD" ../shallow; git -C ../shallow checkout -q --detach');
  const text = await report(box, "../shallow");
  expect(text).toMatch(/on a detached HEAD\n.*\n +Commits +1 \(a shallow clone\)/);
  expect(text).not.toContain("Changed most often");
});

test("an empty repository, and a folder that is none", async () => {
  const box = folder();
  expect(await report(box)).toMatch(/^Git finds no work tree here.*\n$/);
  await sh(box, "git init -q -b main");
  expect(await report(box)).toMatch(
    /^project, on main\n +Commits +none yet\n +Files +0 tracked\n +Uncommitted +0 .*\n$/,
  );
});

test("every example passes `pawl check` with no warning", async () => {
  const { files } = await folder().json("check", "../examples");
  expect(files).toHaveLength(10);
  expect(files.flatMap(({ errors, warnings }: any) => [...errors, ...warnings])).toEqual([]);
});
