import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { SpoolReader } from "../../src/process/reader.ts";
import { until, workflow } from "../support/pawl.ts";
import { inside, repository, sh } from "./support.ts";

const log = "git log --format=%s";

test("commits, the index and new branches come back, and the stash and other branches are untouched", async () => {
  const box = await repository();
  await sh(box, "git branch other; echo stashed > a.txt; git stash -q; git config commit.gpgsign true");
  const script = `git config core.editor vi; echo b > b.txt; git add b.txt; git commit -qm second; git branch made
    git stash clear; git branch -qD other; echo c > c.txt; git add c.txt; git rm -q a.txt
    git tag v1; echo d > d.txt; git add -N d.txt; ${log}`;

  expect(await inside(box, script)).toMatchObject({
    output: "second\nstart",
    stderr: expect.stringContaining("are gone: v1"),
  });

  expect(await sh(box, `${log}; git status --porcelain`)).toBe("second\nstart\nD  a.txt\nA  c.txt\n?? d.txt");
  expect(await sh(box, "git branch --format='%(refname:short)'; git stash list | wc -l")).toBe("made\nmain\nother\n1");
  expect(await sh(box, "git fsck --strict --no-dangling; git show :c.txt; git config core.editor || true")).toBe("c");
});

test("nothing that it plants in git runs outside", async () => {
  const box = await repository();
  const plant = `#!/bin/sh\ntouch ${box.path("../planted")}\n`;
  box.write({ plant });
  const script = `cp plant .git/hooks/pre-commit || { mkdir .git/hooks; cp plant .git/hooks/pre-commit; }
    git config core.fsmonitor "$PWD/plant"
    git init -q inner; git -C inner commit -qm inner --allow-empty; git add inner; git -C inner config core.fsmonitor "$PWD/plant"
    git init -q --bare common; git -C common config core.fsmonitor "$PWD/plant"; echo ../common > .git/commondir
    mv .git moved || true`;

  expect((await inside(box, script)).status).toBe("completed");

  await sh(box, "git status; git commit -qm mine --allow-empty; git -C inner status");
  expect([box.exists("../planted"), await sh(box, "git -C inner log --format=%s")]).toEqual([false, "inner"]);
});

test("a repository that it starts keeps its commits, and no hook", async () => {
  const box = await repository();
  await sh(box, "rm -rf .git");
  await inside(
    box,
    "git init -q; git add .; git commit -qm first; printf '#!/bin/sh\\nexit 1' > .git/hooks/pre-commit; chmod +x .git/hooks/*",
  );
  expect(await sh(box, `git commit -qm mine --allow-empty; ${log}`)).toBe("mine\nfirst");
});

test("the user's hooks run inside, and a token in git's settings is not shown", async () => {
  const box = await repository();
  box.write({ ".git/hooks/pre-commit": "#!/bin/sh\ntouch hooked\n" });
  await sh(
    box,
    "git remote add origin https://me:made-up-password@forge.invalid/a; git config http.extraheader 'X: made-up'",
  );
  await inside(
    box,
    "git commit -qm c --allow-empty; git remote get-url origin > seen; git config --list | grep made-up >> seen || true",
  );
  expect([box.exists("hooked"), box.read("seen")]).toEqual([true, "https://forge.invalid/a\n"]);
});

test("HEAD follows it to a new branch, and it can finish the user's merge", async () => {
  const box = await repository();
  await inside(box, "git switch -qc side; echo side > a.txt; git commit -qam side");
  expect(await sh(box, "git status -sb")).toBe("## side");

  await sh(box, "git switch -q main; echo main > a.txt; git commit -qam main; git merge side || true");
  await inside(box, "echo both > a.txt; git commit -qam merged");
  expect(await sh(box, "git status -sb; git log -1 --format=%p | wc -w; ls .git | grep -c MERGE_HEAD || true")).toBe(
    "## main\n2\n0",
  );
});

test("a branch that has moved meanwhile is left alone, and its commits get a branch of their own", async () => {
  const box = await repository();
  const running = inside(box, "git commit -qm theirs --allow-empty; touch began; until [ -e go ]; do sleep 0.05; done");
  await until(() => box.exists("began"));
  await sh(box, "git commit -qm mine --allow-empty; touch go");

  const kept = /on the branch (pawl\/sandbox-\w+)/.exec((await running).stderr)?.[1];
  expect(await sh(box, `${log} -1; ${log} -1 ${kept}`)).toBe("mine\ntheirs");
});

test("a tracked env file is hidden, and git does not take it for deleted", async () => {
  const box = await repository({ ".pawl/env/prod.env": "REGION=north\n" });
  await inside(box, "cat .pawl/env/* > b.txt || true; git add -A; git commit -qm all");
  expect([box.read("b.txt"), await sh(box, "git show --format= --name-status; git status -s")]).toEqual([
    "",
    "A\tb.txt",
  ]);
});

test("it commits in a worktree, whose work then lands, and on a run's branch", async () => {
  const box = await repository();
  const run = `echo b > b.txt; git add b.txt; git commit -qm second; ${log}`;
  const steps = [{ id: "work", run, permissions: "sandbox" }];
  box.write({ "../branch.md": workflow({ workspace: { branch: "feature" }, steps }) });

  expect((await box.json("run", "../branch.md")).status).toBe("completed");
  expect(await sh(box, `${log} feature`)).toBe("second\nstart");
  expect(
    await inside(box, run, { isolation: "worktree", land: true, gate: { run: "git status && test -e b.txt" } }),
  ).toMatchObject({ output: "second\nstart" });
  expect(box.read("b.txt")).toBe("b\n");
});

test("when its launcher is killed, the next start takes its commits back first", async () => {
  const box = await repository();
  const run = `if [ ! -e began ]; then git commit -qm kept --allow-empty; touch began; sleep 600; fi; ${log}`;
  box.write({ "../work.md": workflow({ steps: [{ id: "work", permissions: "sandbox", run, retry: { max: 1 } }] }) });
  const running = box.start("run", "../work.md", "--json");
  await until(() => box.exists("began"));

  const files = readdirSync(box.path("../pawl/runs"), { recursive: true }) as string[];
  const spool = new SpoolReader(box.path(`../pawl/runs/${files.find((name) => name.endsWith(".spool"))}`));
  spool.catchUp();
  process.kill(spool.process?.pid as number, "SIGKILL");

  expect((await running.done).json.output).toBe("kept\nstart");
  expect(box.processes()).toEqual([]);
});
