// What checkpoints, worktrees and branches cost, beside what git takes for the like.
import assert from "node:assert/strict";
import { mkdirSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { range } from "../checks.mjs";
import { added } from "../measure.mjs";

const FILES_A_FOLDER = 100;
const STEPS = 100;
const EDITS = range(STEPS).map((step) => ({ id: `s${step}`, run: `echo ${step} >> 0.txt` }));

const isCompleted = (stdout) => assert.equal(JSON.parse(stdout).status, "completed");

function fill(scratch, folder, files) {
  for (const index of range(files)) {
    const inner = join(folder, String(Math.floor(index / FILES_A_FOLDER)));
    mkdirSync(join(scratch.cwd, inner), { recursive: true });
    scratch.write(join(inner, `${index}.js`), `export const value = ${index};\n`.repeat(20));
  }
}

function storeMb({ env }) {
  const files = readdirSync(env.PAWL_HOME).filter((name) => name.startsWith("checkpoints.db"));
  return files.reduce((sum, name) => sum + statSync(join(env.PAWL_HOME, name)).size, 0) / 1e6;
}

export default async function* workspaces(scratch) {
  const run = (file, ...args) => scratch.pawl(["run", file, "--json", ...args], isCompleted);
  const one = { id: "only", run: ["true"] };
  const here = run(scratch.workflow("here.md", { steps: EDITS }));
  const checkpoint = added(here, run(scratch.workflow("none.md", { workspace: "none", steps: EDITS })), STEPS);
  const single = run(scratch.workflow("one.md", { steps: [one] }));
  const worktree = run(scratch.workflow("worktree.md", { steps: [{ ...one, isolation: "worktree" }] }));
  const branch = run(scratch.workflow("branch.md", { workspace: "branch", steps: [one] }));
  const status = scratch.program("`git status`", ["git", "status", "--porcelain"]);
  yield { work: "A checkpoint, 200 files", rounds: 5, pawl: checkpoint, baseline: status, target: { ratio: 3 } };

  fill(scratch, "src", 19_800);
  fill(scratch, "node_modules", 30_000);
  scratch.write(".gitignore", "node_modules\n");
  scratch.commit();
  await single.run({});
  const before = storeMb(scratch);
  await here.run({});
  const grown = (storeMb(scratch) - before).toFixed(2);
  yield {
    work: `A checkpoint, 20,000 files and 30,000 ignored (100 of them take ${grown} MB, of at most 5)`,
    ...{ rounds: 3, pawl: checkpoint, baseline: status, target: { ratio: 1.5 } },
  };

  // A run removes its checkout again, so git has to do that too.
  const script = "git worktree add -q --detach ../copy && git worktree remove --force ../copy";
  const baseline = scratch.program("`git worktree add` and `remove`", ["sh", "-c", script]);
  for (const [work, side] of Object.entries({ "A worktree": worktree, "A run's branch": branch }))
    yield { work: `${work}, 20,000 files`, rounds: 5, pawl: added(side, single), baseline, target: { ratio: 1.5 } };

  const five = run(scratch.workflow("five.md", { steps: range(4).map((at) => ({ ...one, id: `s${at}` })) }));
  await here.run({});
  const { id } = scratch.latestRun();
  const reused = (stdout) => assert.equal(JSON.parse(stdout).usage.units, 0);
  yield {
    work: "`rerun` of 100 steps with no edit, 20,000 files",
    rounds: 5,
    pawl: scratch.pawl(["rerun", id, "--json"], reused),
    baseline: { ...five, name: "A run with 5 checkpoints" },
    target: { ratio: 1 },
  };
}
