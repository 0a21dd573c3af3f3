import { renameSync } from "node:fs";
import { expect, test } from "vitest";
import { type Sandbox, sandbox, until, workflow } from "../support/pawl.ts";
import { startWorker } from "./workers.ts";

const TASK = ".pawl/tasks/watch.yml";
const WORK = ".pawl/workflows/work.md";
const ON = { poll: "echo . >> ../polls; cat ../items", every: "1s", key: "n", with: { n: { from: "item.n" } } };

const task = (on: object = {}) => JSON.stringify({ version: 4, uses: "workflows/work", on: { ...ON, ...on } });
const work = (run: string, more: object = { workspace: "none" }) =>
  workflow({ params: { n: { type: "integer", required: true } }, steps: [{ id: "work", run }], ...more });

/** In one move, so that no poll reads half of it. */
function offer(box: Sandbox, items: unknown) {
  box.write({ "../draft": typeof items === "string" ? items : JSON.stringify(items) });
  renameSync(box.path("../draft"), box.path("../items"));
}

/** One worker does not begin a poll before its last has ended, so of any `count + 1`, at least one is whole. */
async function morePolls(box: Sandbox, count: number) {
  const before = box.lines("../polls").length;
  await until(() => box.lines("../polls").length > before + count);
}

test("each key starts one run, over several workers, a kill, gc and a second enable", async () => {
  const box = sandbox({ [TASK]: task(), [WORK]: work('echo "$PAWL_PARAM_n" >> ran') });
  offer(box, [{ n: 1 }, { n: 2 }, { n: 1, again: true }]);
  expect((await box.run("schedule", "enable", "tasks/watch")).stdout).toContain("every 1s");
  const workers = await Promise.all([startWorker(box), startWorker(box)]);
  await until(async () => (await box.json("list", "--status", "completed")).length === 2);
  await morePolls(box, 2);
  expect(await box.json("schedule", "list")).toMatchObject([{ cron: "every 1s", lastRun: { status: "completed" } }]);
  await Promise.all(workers.map((worker) => worker.kill("SIGKILL")));

  await box.run("gc", "--older-than", "0", "--yes");
  expect(await box.json("list")).toEqual([]);
  await box.run("schedule", "disable", "tasks/watch");
  await box.run("schedule", "enable", "tasks/watch");
  offer(box, [{ n: 1 }, { n: 2 }, { n: 3 }]);
  await startWorker(box);
  await until(async () => (await box.json("list", "--status", "completed")).length > 0);
  expect(await box.json("list")).toHaveLength(1);
  expect(box.lines("ran").sort()).toEqual(["1", "2", "3"]);
});

test("a failing poll is reported and tried again, and a bad item holds back no other", async () => {
  const box = sandbox({ [TASK]: task(), [WORK]: work('echo "$PAWL_PARAM_n" >> ran') });
  box.env.API_TOKEN = "made-up-token-1234";
  await box.run("schedule", "enable", "tasks/watch");
  const worker = await startWorker(box);
  const fails = (why: RegExp) => until(async () => why.test((await box.json("schedule", "list"))[0].error ?? ""));
  await fails(/the command exited with 1: cat: .*items/);
  expect(worker.stderr).toContain("fault The poll of tasks/watch failed");
  offer(box, "<html>");
  await fails(/did not print JSON/);
  offer(box, [box.env.API_TOKEN, { n: "x" }, { n: 4 }]);
  await fails(/item 0 cannot start: item.n is missing: the text "\[redacted\]".*and 1 more/);
  await until(() => box.lines("ran").includes("4"));
  offer(box, []);
  await fails(/^$/);
});

test("runs work on the branches of the workflow that the task uses, no more at once than `concurrency`", async () => {
  const workspace = { branch: { from: "params.n", prefix: "item-" }, setup: 'echo "$PAWL_PARAM_n" >> "$OUT/set-up"' };
  const run = 'echo "$PAWL_PARAM_n" > file; until test -e "$OUT/go"; do sleep 0.05; done';
  const box = sandbox({ [TASK]: task({ concurrency: 2 }), [WORK]: work(run, { workspace }) });
  box.env.OUT = box.root;
  await box.sh("git init -q; git add .; git commit -qm Start");
  offer(box, [{ n: 1 }, { n: 2 }, { n: 3 }]);
  await box.run("schedule", "enable", "tasks/watch");
  await startWorker(box);
  await until(() => box.lines("../set-up").length === 2);
  await morePolls(box, 1);
  const statuses = async () => (await box.json("list")).map(({ status }: any) => status).sort();
  expect(await statuses()).toEqual(["pending", "running", "running"]);
  box.write({ "../go": "" });
  await until(async () => String(await statuses()) === "completed,completed,completed");
  expect((await box.sh("for n in 1 2 3; do git show item-$n:file; done")).stdout).toBe("1\n2\n3\n");
  expect(box.lines("../set-up").sort()).toEqual(["1", "2", "3"]);
});

test.each([
  [{ concurrency: 2 }, "warnings", "has no effect"],
  [{ with: {} }, "errors", 'required param "n"'],
  [{ with: { n: 1, m: 2 } }, "errors", 'no param "m"'],
  [{ with: { n: "one" } }, "errors", "does not fit"],
  [{ with: { n: { from: "params.n" } } }, "errors", "only the item"],
  [{ every: 5 }, "errors", "less than a second"],
])("check reports %j", async (on, kind, message) => {
  const box = sandbox({ [TASK]: task(on), [WORK]: work("true", {}) });
  expect((await box.json("check", TASK)).files[0][kind]).toMatchObject([{ message: expect.stringContaining(message) }]);
});
