import { mkdirSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { Kernel } from "../../src/kernel/index.ts";
import { defineWorkflow } from "../../src/sdk/index.ts";
import { BROKEN, HOLD, project, source, step, useModel } from "../flow/project.ts";
import { sandbox, until } from "../support/pawl.ts";
import { reaches, startWorker, submit } from "./workers.ts";

test("run --queue says that no worker serves the queue, and Ctrl-C leaves the run to the one that comes", async () => {
  const box = project([step("build")]);
  const following = box.start("run", "w.md", "--queue", "big jobs", "--json");
  await until(() => following.stderr.includes("none serves the queue big jobs"));
  const { code, stderr, json } = await following.kill("SIGINT");
  expect(code).toBe(130);
  expect(stderr).toContain("stays on its queue");
  expect(json).toMatchObject({ status: "pending", queue: "big jobs", next: "pawl worker --queue 'big jobs'" });

  const worker = await startWorker(box, "--queue", "big jobs");
  await until(() => worker.stderr.includes(`completed ${json.id} w`));
  expect((await box.run("output")).stdout).toBe("build\n");
  expect((await worker.kill("SIGTERM")).code).toBe(0);
});

test("resume and signal leave a queued run to its worker", async () => {
  const box = project([step("build", `${BROKEN} && echo $WHO`), { id: "ask", wait: { signal: "go" } }]);
  box.env.WHO = "worker";
  await startWorker(box);
  box.env.WHO = "terminal";
  expect((await box.run("run", "w.md", "--queue", "default")).code).toBe(1);
  box.write({ mended: "" });
  const { code, json } = await box.run("resume", "--json");
  expect([code, json.steps[0].output, json.next]).toEqual([3, "worker", `pawl signal ${json.id} go`]);
  expect((await box.run("signal", json.id, "go", "7")).code).toBe(0);
  expect((await reaches(box, json.id, "completed")).output).toBe(7);
});

test("SIGTERM lets the unit in flight finish and starts no other; a second signal aborts it", async () => {
  const box = project([step("first", HOLD), step("second", "sleep 600")]);
  const id = await submit(box);
  const draining = await startWorker(box);
  await until(() => box.lines("ran").length === 1);
  draining.child.kill("SIGTERM");
  await until(() => draining.stderr.includes("draining"));
  box.write({ go: "" });
  expect((await draining.done).code).toBe(0);
  expect(box.lines("ran")).toEqual(["first"]);

  const aborted = await startWorker(box);
  await until(() => box.lines("ran").length === 2);
  aborted.child.kill("SIGTERM");
  await until(() => aborted.stderr.includes("draining"));
  expect((await aborted.kill("SIGTERM")).code).toBe(0);
  expect(box.processes()).toEqual([]);
  expect(box.lines("ran")).toEqual(["first", "second"]);
  expect(await box.json("status", id)).toMatchObject({ status: "interrupted", next: "pawl worker --queue default" });
});

test("a missing folder blocks the run until --folder names another", async () => {
  const box = sandbox({ "gone/w.md": source([step("where", "pwd")]), "copy/.keep": "" });
  const { id } = (await box.sh("pawl run w.md --queue default --detach --json", { cwd: "gone" })).json;
  rmSync(box.path("gone"), { recursive: true });
  const worker = await startWorker(box);
  const { error } = await reaches(box, id, "blocked");
  expect(error).toMatchObject({ code: "FOLDER_MISSING", message: expect.stringContaining(box.path("gone")) });
  await worker.kill("SIGTERM");
  await startWorker(box, "--folder", "copy");
  expect((await box.json("resume", id)).output).toBe(box.path("copy"));
});

test("the items of a map with a queue are shown, logged, retried and counted as its units", async () => {
  const script = `echo said $PAWL_ITEM >&2; [ $PAWL_ITEM != b ] || { ${HOLD}; ${BROKEN}; } && echo $PAWL_ITEM$PAWL_ITEM`;
  const box = project([step("each", script, { map: { over: ["a", "b", "c"], queue: "wide" } })]);
  const running = box.start("run", "w.md", "--json");
  await until(() => running.stderr.includes("none serves the queue wide"));
  await startWorker(box, "--queue", "wide");
  const going = await until(async () => {
    const [each] = (await box.json("status")).steps;
    return each.items.done === 2 && each.active.length > 0 && each;
  });
  expect(going).toMatchObject({ status: "running", active: [{ item: "b" }] });
  box.write({ go: "" });
  expect((await running.done).json.steps[0].failures).toMatchObject([{ item: "b" }]);
  box.write({ mended: "" });
  expect(await box.json("resume")).toMatchObject({ output: ["aa", "bb", "cc"], usage: { units: 4 } });
  const said = (await box.json("logs", "each")).filter(({ stream }: any) => stream === "stderr");
  expect(said.map(({ item, text }: any) => `${item} ${text}`).sort()).toEqual(
    ["a", "b", "b", "c"].map((item) => `${item} said ${item}\n`),
  );
});

test("cancel returns once the workers have ended the items in flight", async () => {
  const box = project([step("each", "sleep 600", { map: { over: [1, 2], queue: "default" } })]);
  const worker = await startWorker(box);
  const id = await submit(box);
  await until(() => box.lines("ran").length === 2);
  expect((await box.json("cancel", id)).status).toBe("canceled");
  expect(box.processes()).toEqual([worker.pid]);
});

const JOBS = `import { existsSync } from "node:fs";
import { defineWorkflow, NonRetryableError } from "pawl";
enum Size { Double = 2 }
export const twice = defineWorkflow<number, unknown>({ name: "twice" }, async ({ input, step }) => {
  const doubled: number = await step.run({ name: "math/double" }, () => input * Size.Double);
  await step.run({ name: "check" }, () => {
    if (!existsSync("mended")) throw new NonRetryableError("not mended");
  });
  return [doubled, (await step.waitForSignal({ signal: "go" }))?.data];
});`;

const START = `import { open } from "pawl";
const pawl = await open({ database: process.env.PAWL_HOME + "/pawl.db" });
console.log((await pawl.start({ name: "twice" }, 21)).id, (await pawl.start({ name: "unknown" })).id);
await pawl.close();`;

test("a worker serves a TypeScript module's workflows, and the commands work on their runs", async () => {
  const box = sandbox({ "jobs.ts": JOBS, "start.mjs": START });
  await startWorker(box, "jobs.ts");
  const [id = "", other = ""] = (await box.sh("node start.mjs")).stdout.trim().split(" ");
  expect(await reaches(box, id, "failed")).toMatchObject({
    workflow: "twice",
    steps: [
      { id: "math/double", status: "completed", output: 42 },
      { id: "check", status: "failed" },
    ],
  });
  expect((await box.run("logs", id)).stdout).toContain("not mended");
  expect((await box.run("output", id, "math/double")).stdout).toBe("42\n");
  expect((await box.json("rerun", id)).error.code).toBe("USAGE");
  box.write({ mended: "" });
  expect(await box.json("resume", id)).toMatchObject({ status: "waiting", next: `pawl signal ${id} go` });
  await box.run("signal", id, "go", '"now"');
  expect((await reaches(box, id, "completed")).output).toEqual([42, "now"]);
  expect((await box.json("cancel", other)).status).toBe("canceled");
  expect((await box.json("list", "--all")).map(({ workflow }: any) => workflow).sort()).toEqual(["twice", "unknown"]);
});

test.each([
  [["none.ts"], "There is no file"],
  [["empty.mjs"], "empty.mjs exports no workflow"],
  [["broken.ts"], "broken.ts could not be loaded"],
  [["--folder", "nowhere"], "which is not a folder"],
  [["--lease", "30"], "1s or more"],
])("worker %j is refused", async (args, message) => {
  const box = sandbox({ "empty.mjs": "export const a = 1;", "broken.ts": "export const = ;" });
  const { code, json } = await box.run("worker", ...args, "--json");
  expect([code, json.error.message]).toEqual([2, expect.stringContaining(message)]);
});

test("status shows the top of a tree that is a thousand runs deep, with the usage of it all", async () => {
  const box = sandbox();
  const deep: any = defineWorkflow({ name: "deep" }, ({ input, step }) =>
    input ? step.runWorkflow(deep, Number(input) - 1) : step.run({ name: "ask" }, (at) => at.addUsage({ tokens: 7 })),
  );
  mkdirSync(box.env.PAWL_HOME, { recursive: true });
  const kernel = new Kernel({ database: `${box.env.PAWL_HOME}/pawl.db` });
  const { id, ended } = await kernel.run(deep, 1000, {});
  await ended.finally(() => kernel.close());
  expect(await box.run("status", id)).toMatchObject({ code: 0, stdout: expect.stringContaining("7 tokens") });
});

test("a database URL that is not PostgreSQL's is refused, and not repeated", async () => {
  const { code, stderr } = await sandbox().sh("pawl list", { env: { PAWL_DATABASE_URL: "mysql://me:hunter2@db" } });
  expect(code).toBe(2);
  expect(stderr).toContain("postgres://");
  expect(stderr).not.toContain("hunter2");
});

test("a budget stops a map from handing out items, and resume raises it", async () => {
  const steps = [step("each", "echo $PAWL_ITEM", { map: { over: [1, 2, 3, 4, 5], queue: "default" } })];
  const box = project({ budget: { max_units: 3 }, steps });
  await startWorker(box);
  expect((await box.json("run", "w.md", "--queue", "default")).error.code).toBe("BUDGET_EXCEEDED");
  expect(box.lines("ran").length).toBeLessThanOrEqual(3);
  expect(await box.json("resume", "--max-units", "5")).toMatchObject({ status: "completed", usage: { units: 5 } });
  expect(box.lines("ran")).toHaveLength(5);
});

test("items that a refused key has blocked are counted once", async () => {
  const steps = [{ id: "ask", map: { over: [1, 2], queue: "default" } }];
  const box = project({ budget: { max_units: 2 }, steps }, {}, "## ask\n\nDescribe it.\n");
  let reply: any = { status: 401, error: "bad key" };
  await useModel(box, () => reply);
  await startWorker(box);
  expect((await box.json("run", "w.md")).error.code).toBe("AUTH");
  reply = "fine";
  expect(await box.json("resume")).toMatchObject({ status: "completed", usage: { units: 2 } });
});

test("a signal that is stored for a worker is not asked for again", async () => {
  const box = project([{ id: "ask", wait: { signal: "go" } }]);
  const worker = await startWorker(box);
  const id = await submit(box);
  await reaches(box, id, "waiting");
  await worker.kill("SIGTERM");
  await box.run("signal", id, "go", "--detach");
  const { next, steps } = await box.json("status", id);
  expect([next, steps[0].waitingFor]).toEqual(["pawl worker --queue default", undefined]);
});

test("tokens that workers have spent stop a map from handing out more items", async () => {
  const steps = [{ id: "ask", map: { over: [1, 2, 3, 4, 5], concurrency: 1, queue: "default" } }];
  const box = project({ budget: { max_tokens: 30 }, steps }, {}, "## ask\n\nDescribe it.\n");
  const server = await useModel(box, () => "fine");
  await startWorker(box);
  expect(await box.json("run", "w.md")).toMatchObject({ error: { code: "BUDGET_EXCEEDED" }, usage: { tokens: 30 } });
  expect(server.requests).toHaveLength(2);
});

test("tokens that workers have spent stop the steps after their map", async () => {
  const steps = [{ id: "ask", map: { over: [1, 2], concurrency: 1, queue: "default" } }, { id: "more" }];
  const box = project({ budget: { max_tokens: 30 }, steps }, {}, "## ask\n\nDescribe it.\n\n## more\n\nGo on.\n");
  const server = await useModel(box, () => "fine");
  await startWorker(box);
  expect(await box.json("run", "w.md")).toMatchObject({ error: { code: "BUDGET_EXCEEDED" }, usage: { tokens: 30 } });
  expect(server.requests).toHaveLength(2);
});

test.each(["root", "child"])("the %s's budget stops a queued item's workflow, and resume raises it", async (whose) => {
  const budgetOf = (who: string) => (who === whose ? { max_units: 1 } : undefined);
  const steps = [{ id: "each", uses: "./child.md", map: { over: [1], queue: "default" } }];
  const child = { budget: budgetOf("child"), steps: [step("one"), step("two")] };
  const box = project({ budget: budgetOf("root"), steps }, { child });
  await startWorker(box);
  expect((await box.json("run", "w.md", "--queue", "default")).error.code).toBe("BUDGET_EXCEEDED");
  expect(box.lines("ran")).toEqual(["one"]);
  expect(await box.json("resume", "--max-units", "2")).toMatchObject({ status: "completed", usage: { units: 2 } });
});

test("with no terminal, a run exits 3 when its queued items wait for a signal, and waits out a near timeout", async () => {
  const spread = (uses: string) => source([{ id: "each", map: { over: ["a", "b"], queue: "default" }, uses }]);
  const box = sandbox({
    "w.md": spread("./ask.md"),
    "ask.md": source([{ id: "ask", wait: { signal: "go" } }]),
    "near.md": spread("./brief.md"),
    "brief.md": source([{ id: "ask", wait: { signal: "go", timeout: "2s" } }]),
  });
  await startWorker(box);
  const { code, json } = await box.run("run", "w.md", "--json");
  expect([code, json.status, json.next]).toEqual([3, "waiting", `pawl signal ${json.id} go`]);
  expect(await box.json("signal", json.id, "go", "7")).toMatchObject({ status: "completed", output: [7, 7] });
  expect((await box.json("run", "near.md")).status).not.toBe("waiting");
});
