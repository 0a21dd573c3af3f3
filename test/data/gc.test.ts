import { cpSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { identify } from "../../src/base/process.ts";
import { app } from "../api/support.ts";
import { publish } from "../share/support.ts";
import { built, type Sandbox, sandbox, until, workflow } from "../support/pawl.ts";
import { git, repository, scripts, worktrees } from "../worktrees/repository.ts";

const ALL = ["gc", "--older-than", "0", "--yes"];
const folders = (box: Sandbox) => readdirSync(join(box.home, "runs")).filter((name) => name !== ".gitignore");

test("gc lists old runs, removes them only when told, and keeps what a rerun needs", async () => {
  const box = sandbox({
    "w.md": workflow({ workspace: "none", steps: [{ id: "say", run: "echo hello" }] }),
    "other/pawl.yaml": "",
  });
  const { id: first } = await box.json("run", "w.md");
  const { id: second } = await box.json("rerun");
  const { id: foreign } = (await box.sh("pawl run ../w.md --json", { cwd: "other" })).json;

  expect((await box.run("gc", "--yes")).stderr).toContain("There is nothing to remove");
  expect((await box.json("gc", "--older-than", "30")).error.message).toContain("have a unit");
  expect((await box.run("gc", "--older-than", "0")).stdout).toMatch(
    new RegExp(`remove +${first} +w +\\d+ B +completed`),
  );
  expect((await box.json(...ALL, first)).runs).toMatchObject([{ spared: `its rerun ${second} needs it` }]);
  expect((await box.run(...ALL)).stderr).toContain("Removed 2 runs");

  expect([(await box.json("status", first)).error.code, folders(box)]).toEqual(["RUN_NOT_FOUND", [foreign]]);
  expect((await box.json(...ALL, "--all")).removedRuns).toEqual([foreign]);
});

test("a run stays until its work has landed or is deleted, and then goes with its worktrees and refs", async () => {
  const box = repository([scripts(["touch a cache", "touch b"])], { ".gitignore": "cache\n" });
  const { id } = await box.json("run", "w.md");
  await box.run("land", id, "work[1]");

  const { runs, removedRuns } = await box.json(...ALL);
  expect([runs[0].spared, removedRuns]).toEqual([expect.stringContaining("work[0] has not landed"), []]);
  git(box, "update-ref", "-d", runs[0].spared.split(" ").at(-1));

  expect((await box.json(...ALL)).removedRuns).toEqual([id]);
  expect([folders(box), worktrees(box), git(box, "for-each-ref", "refs/pawl")]).toEqual([[], [], ""]);
});

test.runIf(process.platform === "linux")("a run stays while a process that it left lives", async () => {
  const box = sandbox({ "w.md": workflow({ steps: [{ id: "serve", run: "sleep 600 >/dev/null 2>&1 & echo $!" }] }) });
  const { id, output: pid } = await box.json("run", "w.md");
  expect((await box.json(...ALL)).runs).toMatchObject([{ spared: `it left process ${pid} running` }]);
  process.kill(Number(pid));
  await until(() => !identify(Number(pid)));
  expect((await box.json(...ALL)).removedRuns).toEqual([id]);
});

test("a bundle's old version goes once no run names it", async () => {
  const box = sandbox({ ".git/HEAD": "", "later.cjs": "const now = Date.now; Date.now = () => now() + 2 * 864e5" });
  const { url } = await publish(box, { "workflows/w.md": workflow({ steps: [{ id: "pause", wait: "1ms" }] }) });
  const { root, name } = await box.json("add", url);
  await box.run("trust", "workflows/w", "--yes");
  const { id, error } = await box.json("run", "workflows/w");
  expect(error).toBeNull();
  await box.run("remove", name);
  const gcLater = async () =>
    (await box.spawn(["node", "-r", "./later.cjs", built("pawl"), "gc", "--all", "--yes", "--json"]).done).json;

  expect([(await gcLater()).bundles, existsSync(root)]).toEqual([[], true]);
  await box.run(...ALL, id);
  expect([(await gcLater()).bundles, existsSync(root)]).toEqual([[{ name, root }], false]);
});

test("a key that is used again runs its commands again, even where the first run's files are left", async () => {
  const { box, printed } = app(
    `const pawl = await open({ database: "app.db" });
    if (process.argv[2]) print(await pawl.prune({ olderThan: 0 }));
    else print(await pawl.run(markdown("w.md"), {}, { idempotencyKey: "key" }));`,
    { "w.md": workflow({ steps: [{ id: "count", run: "echo x >> ran; grep -c x ran" }] }) },
  );
  expect(await printed()).toBe("1");
  cpSync(box.home, box.path("copy"), { recursive: true });
  expect([(await printed("prune")).removed.length, folders(box)]).toEqual([1, []]);
  cpSync(box.path("copy"), box.home, { recursive: true });
  expect(await printed()).toBe("2");
});
