// What a run that goes on finds: its folder, its turn there and its variables.
import { chmodSync } from "node:fs";
import { expect, test } from "vitest";
import { PASS, useModel } from "../flow/project.ts";
import { until, workflow } from "../support/pawl.ts";
import { git, mark, marks, repository, scripts } from "../worktrees/repository.ts";

const MENDED = 'test -e "$HOME/mended"';
const HOLD = 'until [ -e "$HOME/go" ]; do sleep 0.02; done';
const ASK = { id: "draft", run: "echo draft > a", gate: { human: true } };

test("a resume lists what changed since the run stopped, and goes on with it", async () => {
  const box = repository([{ id: "check", run: "grep fixed a" }], { a: "" });
  await box.run("run", "w.md");
  box.write({ a: "fixed\n" });
  expect(await box.run("resume")).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("since the run stopped: a"),
  });
});

test.each([
  ["on another branch", [], "git switch -qc other"],
  ["whose if step removed a step's work", [{ id: "tidy", if: "failed", run: "rm a" }], "true"],
])("a resume in a folder %s needs --keep-files", async (_name, more, change) => {
  const box = repository([{ id: "make", run: "touch a" }, { id: "use", run: MENDED }, ...more]);
  await box.sh(`pawl run w.md; ${change}; touch "$HOME/mended"`);
  expect((await box.json("resume")).error.code).toBe("TREE_CHANGED");
  expect((await box.json("resume", "--keep-files")).status).toBe("completed");
});

test("a person is asked again about files that have changed since their approval", async () => {
  const box = repository([ASK, { id: "publish", run: `${MENDED} && ${mark()}` }]);
  const { id } = await box.json("run", "w.md");
  await box.run("approve", id);
  box.write({ a: "unseen\n", "../home/mended": "" });

  expect([(await box.json("resume")).status, marks(box)]).toEqual(["waiting", []]);
  expect([(await box.json("approve", id)).status, marks(box)]).toEqual(["completed", ["publish"]]);
});

test("a second run waits for its turn and says for which run, unless it shares the folder", async () => {
  const box = repository([{ id: "slow", run: `${mark()}; ${HOLD}; echo first >> a` }], {
    "second.md": workflow({ steps: [{ id: "quick", run: "echo second >> a" }] }),
  });
  const first = box.start("run", "w.md");
  await until(() => marks(box).length > 0);
  const { id } = await box.json("status");
  const second = box.start("run", "second.md");
  await until(() => second.stderr.includes(id));
  await box.run("run", "second.md", "--share-folder");
  box.write({ "../home/go": "" });

  expect([(await first.done).code, (await second.done).code]).toEqual([0, 0]);
  expect(box.lines("a")).toEqual(["second", "first", "second"]);
});

test("a run that waits for a person gives up its turn, and blocks if another has changed its files", async () => {
  const box = repository(
    [
      { id: "write", run: "echo mine > a" },
      { id: "ask", wait: { signal: "go" } },
      { id: "use", run: mark() },
    ],
    {
      "second.md": workflow({ steps: [{ id: "other", run: "echo other > a" }] }),
    },
  );
  const { id } = await box.json("run", "w.md");
  expect((await box.json("run", "second.md")).status).toBe("completed");

  expect([(await box.json("signal", id, "go", "1")).error.code, marks(box)]).toEqual(["TREE_CHANGED", []]);
  expect((await box.json("resume", id)).status).toBe("completed");
});

test("steps after an approval from another shell get the run's variables, and no file holds its secret", async () => {
  const box = repository([ASK, { id: "use", run: 'echo "$TARGET $TERM ${LATER:-unset}"' }]);
  const { id } = (await box.sh("TARGET=staging TERM=old API_KEY=kumquat-zebra-7 pawl run w.md --json")).json;
  expect((await box.sh(`grep -rl kumquat ${box.home}`)).stdout).toBe("");

  const { json } = await box.sh(
    `TARGET=production LATER=set TERM=new API_KEY=kumquat-zebra-7 pawl approve ${id} --json`,
  );

  expect([json.output, box.exists(`${box.home}/runs/${id}/environment.json`)]).toEqual(["staging new unset", false]);
});

test("an answer without the run's secret is stored, and a resume goes on with the caller's variables", async () => {
  const box = repository([ASK, { id: "use", run: "echo $TARGET" }]);
  const { id } = (await box.sh("TARGET=staging API_KEY=kumquat-zebra-7 pawl run w.md --json")).json;
  expect((await box.json("approve", id)).error).toMatchObject({
    code: "ENV_CHANGED",
    message: expect.stringContaining("API_KEY"),
  });

  const { stdout, stderr } = await box.sh("TARGET=other API_KEY=kumquat-zebra-7 pawl resume");

  expect([stdout, stderr]).toEqual(["other\n", expect.stringContaining("from here on: TARGET")]);
});

test("a judge and a person gate a whole map with worktrees, and see every item's diff before any lands", async () => {
  const work = scripts(["echo apple > a", "echo banana > b"], { land: true, gate: { human: true } });
  const box = repository([work], {}, "## work\n\n### gate\n\nBoth are fruit.\n");
  const { requests } = await useModel(box, () => PASS);

  const asked = await box.run("run", "w.md");

  for (const shown of [requests[0].text, asked.stderr]) expect(shown).toMatch(/\+apple.*\+banana/s);
  expect([requests.length, box.exists("a")]).toEqual([1, false]);
  await box.run("approve", (await box.json("status")).id);
  expect(git(box, "status", "--porcelain", "a", "b")).toBe("?? a\n?? b\n");
});

test.skipIf(process.getuid?.() === 0)(
  "an unreadable file blocks a run before its first step, and is named",
  async () => {
    const box = repository([{ id: "work", run: mark() }], { closed: "text" });
    chmodSync(box.path("closed"), 0);
    const { error } = await box.json("run", "w.md");
    expect([error.code, error.message, marks(box)]).toEqual([
      "CHECKPOINT_FAILED",
      expect.stringContaining("closed"),
      [],
    ]);
    chmodSync(box.path("closed"), 0o644);
    expect((await box.json("resume")).status).toBe("completed");
  },
);

test("a run that a unit has started keeps the turn after its starter has ended", async () => {
  const box = repository(
    [{ id: "start", run: `pawl run inner.md --detach; until [ -e "$HOME/ran" ]; do sleep 0.02; done` }],
    {
      "inner.md": workflow({ steps: [{ id: "slow", run: `${mark()}; ${HOLD}; echo inner >> a` }] }),
      "third.md": workflow({ steps: [{ id: "quick", run: "echo third >> a" }] }),
    },
  );
  await box.run("run", "w.md");
  const third = box.start("run", "third.md");
  await until(() => third.stderr.includes("Waiting for run"));
  box.write({ "../home/go": "" });
  expect([(await third.done).code, box.lines("a")]).toEqual([0, ["inner", "third"]]);
});

test("a waiting run blocks also if the run that changed its files was killed", async () => {
  const box = repository(
    [
      { id: "write", run: "echo mine > a" },
      { id: "ask", wait: { signal: "go" } },
      { id: "use", run: "cat a" },
    ],
    {
      "second.md": workflow({ steps: [{ id: "other", run: `echo other > a; ${mark()}; ${HOLD}` }] }),
    },
  );
  const { id } = await box.json("run", "w.md");
  const second = box.start("run", "second.md");
  await until(() => marks(box).length > 0);
  await second.kill("SIGKILL");
  box.write({ "../home/go": "" });
  expect((await box.json("signal", id, "go", "1")).error.code).toBe("TREE_CHANGED");
});
