import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { build } from "esbuild";
import { beforeAll, expect, inject, test } from "vitest";
import { MIGRATIONS } from "../../src/kernel/store/migrations.ts";
import type { Handle, WorkerOptions } from "../../src/sdk/index.ts";
import { sandbox, until } from "../support/pawl.ts";
import { feed, namesOf, Place, range, reaches, refusal } from "./support.ts";

const program = join(inject("build").folder, `program-${process.pid}.mjs`);

beforeAll(async () => {
  const entryPoints = [join(import.meta.dirname, "program.ts")];
  await build({ entryPoints, outfile: program, bundle: true, platform: "node", format: "esm", packages: "external" });
});

/** Longer than any test, so that whatever is taken over was not waited for. */
const HOUR = 3_600_000;

function stage(files: string[] = []) {
  const place = new Place();
  const box = sandbox(Object.fromEntries(files.map((name) => [name, ""])));
  const launch = (what: string, options = {}) =>
    box.spawn(["node", program, what, JSON.stringify({ ...place, ...options })]);
  return {
    place,
    box,
    launch,
    worker: (options?: WorkerOptions) => launch("work", { leaseMs: HOUR, ...options }),
    start: async (name: string, input?: unknown) => (await place.open()).start({ name }, input) as Promise<Handle<any>>,
    logged: (line: string, count = 1) => until(() => box.lines("log").filter((each) => each === line).length >= count),
  };
}

test("a step that outlasts its lease while signals pour in runs once", async () => {
  const { place, box, worker, start, logged } = stage();
  for (const _each of range(2)) worker({ leaseMs: 300 });
  const run = await start("long", 20);
  await logged("began");
  await until(async () => (await place.sql("SELECT id FROM @workers")).length === 2);
  for (const index of range(20)) await run.signal("news", index).then(() => sleep(40));
  box.write({ finish: "" });
  expect((await run.result()).signals).toEqual(range(20));
  expect(box.lines("log")).toEqual(["began"]);
});

test.each([
  ["its step is aborted", false],
  ["its result is refused", true],
])("a frozen worker loses its run, and once it thaws %s", async (_what, canFinish) => {
  const { box, worker, start, logged } = stage(["freeze"]);
  const frozen = worker({ leaseMs: 200 });
  const run = await start("long", 1);
  await logged("freeze");
  if (canFinish) box.write({ finish: "" });
  const heir = worker();
  await (canFinish ? reaches(run, "waiting") : logged("began", 2));
  frozen.child.kill("SIGCONT");
  await logged("aborted LEASE_LOST");
  box.write({ finish: "" });
  await run.signal("news");
  expect((await run.result()).pid).toBe(heir.pid);
  expect(await namesOf(run, "step.completed")).toEqual(["long", "news"]);
  expect(frozen.stderr).toBe("");
});

test("a killed worker's run and slot pass on with no wait for the lease", async () => {
  const { box, worker, start, logged } = stage();
  const victim = worker();
  const run = await start("long", 0);
  await logged("began");
  await victim.kill("SIGKILL");
  expect(await run.status()).toBe("interrupted");
  box.write({ finish: "" });
  const heir = worker();
  expect((await run.result()).pid).toBe(heir.pid);
});

test("a slot of one holds across processes, and a dead holder's place passes on", async () => {
  const { place, box, worker, start, logged } = stage();
  const holder = worker({ concurrency: 1 });
  const first = await start("long", 0);
  await logged("began");
  const waiter = worker({ concurrency: 1 });
  const second = await start("long", 0);
  await until(async () => (await place.sql("SELECT state FROM @slots"))[0].state.includes(`:${waiter.pid},`));
  expect(box.lines("log")).toEqual(["began"]);
  await holder.kill("SIGKILL");
  await logged("began", 2);
  box.write({ finish: "" });
  expect([(await second.result()).pid, (await first.result()).pid]).toEqual([waiter.pid, waiter.pid]);
});

test("a branch that sleeps and waits does not cost its sibling its result", async () => {
  const { box, worker, start } = stage();
  const first = worker();
  const run = await start("sibling");
  await until(async () => (await namesOf(run, "step.waiting")).includes("go"));
  box.write({ finish: "" });
  await reaches(run, "waiting");
  await first.kill("SIGKILL");
  worker();
  await run.signal("go");
  expect([await run.result(), box.lines("log")]).toEqual(["kept", ["slow"]]);
});

test("no wake-up is lost, whenever a signal comes or a child ends", async () => {
  const { place, worker } = stage();
  const workers = [worker(), worker(), worker({ queues: ["children"] })];
  const pawl = await place.open();
  await until(async () => (await place.sql("SELECT id FROM @workers")).length === 3);
  const results = range(60).map(async (index) => {
    const run = await pawl.start({ name: "restless" }, index);
    // A third are sent at once, a third as the wait begins, and a third just before it.
    const cue = [undefined, "go", "child"][index % 3];
    if (cue) for await (const { name } of run.events()) if (name === cue) break;
    await run.signal("go", -index - 1);
    return run.result();
  });
  expect(await Promise.all(results)).toEqual(range(60).map((index) => [index, -index - 1]));
  expect(workers.map(({ stderr }) => stderr)).toEqual(["", "", ""]);
});

test("a race of three signals and a timer has one winner and one order, with a kill after each", async () => {
  const order = ["c", "timer", "a", "b"];
  const { box, worker, start } = stage();
  const run = await start("race");
  for (const name of order) {
    box.write({ [`kill after ${name}`]: "" });
    await run.signal(name === "timer" ? "arm" : name);
    expect((await worker().done).signal).toBe("SIGKILL");
  }
  worker();
  expect(await run.result()).toEqual(order);
  expect(new Set(box.lines("log").filter((line) => line.startsWith("winner")))).toEqual(new Set(["winner c"]));
});

test("a run that kills each of its workers is blocked with the cause, and its neighbour is not", async () => {
  const { box, worker, start } = stage();
  const [run, neighbour] = [await start("poison"), await start("long", 0)];
  const stopped = refusal(run.result());
  let deaths = 0;
  while ((await Promise.race([worker().done, stopped])).signal === "SIGKILL") {
    // From here the two take turns, and the neighbour's can end.
    if (++deaths === 2) box.write({ finish: "" });
  }
  expect(await stopped).toMatchObject({ status: "blocked", code: "CRASH_LOOP" });
  expect((await stopped).message).toContain("5 times in a row, in step deadly");
  expect(deaths).toBe(5);
  await neighbour.result();
  box.write({ mended: "" });
  await run.resume();
  expect(await run.result()).toBe("survived");
  expect(box.lines("log").filter((line) => line === "sound")).toHaveLength(1);
});

test("a transaction's writes and its record outlive a kill together, or not at all", async () => {
  const { place, worker, start } = stage(["kill in 1", "kill after 1", "kill in 2"]);
  await place.sql("CREATE TABLE @ledger (item INTEGER)");
  const run = await start("ledger");
  const counts = async () => [await place.sql("SELECT * FROM @ledger"), await feed(run, "step.completed")];
  for (const expected of [0, 1, 1]) {
    expect((await worker().done).signal).toBe("SIGKILL");
    expect((await counts()).map(({ length }) => length)).toEqual([expected, expected]);
  }
  worker();
  await run.result();
  expect((await counts())[0]).toEqual([{ item: 1 }, { item: 2 }]);
});

test("scripts that meet a new database together make its tables once, share one run, and exit by themselves", async () => {
  const { place, box, launch } = stage();
  const scripts = ["run", "run", "run and close", "run, serve and stop"].map((what) => launch(what).done);
  for (const result of await Promise.all(scripts)) expect(result).toMatchObject({ code: 0, stdout: "5\n", stderr: "" });
  expect([box.lines("log"), (await place.sql("SELECT * FROM @migrations")).length]).toEqual([
    ["work"],
    MIGRATIONS.length,
  ]);
});

test.each(["in step deadly", "outside any step"])(
  "a run that kills each of its workers just after a signal is blocked: %s",
  async (where) => {
    const { worker, start } = stage();
    const run = await start("signalled", where);
    await run.signal("go");
    const stopped = refusal(run.result());
    for (let deaths = 1; (await Promise.race([worker().done, stopped])).signal === "SIGKILL"; deaths++)
      expect(deaths).toBeLessThan(7);
    expect(await stopped).toMatchObject({ code: "CRASH_LOOP", message: expect.stringContaining(where) });
  },
);

test("a stream is read by another process as it is written, and says where a killed step began again", async () => {
  const { box, worker, start } = stage();
  const first = worker();
  const run = await start("speak");
  const heard: unknown[] = [];
  for await (const { offset, value, restarted } of run.stream("answer")) {
    heard.push([offset, value, restarted]);
    if (offset === 0) await first.kill("SIGKILL").then(() => void worker());
    if (offset === 1) box.write({ finish: "" });
  }
  expect(heard).toEqual([
    [0, "Hello", false],
    [1, "Hello", true],
    [2, "world", false],
  ]);
});

test("a run keeps its place under a limit when its worker is killed", async () => {
  const { place, box, worker, logged } = stage();
  const pawl = await place.open();
  const start = () => pawl.start({ name: "long" }, 0, { concurrency: { key: "k", limit: 1 } });
  const runs = [await start(), await start()];
  const first = worker();
  await logged("began");
  await first.kill("SIGKILL");
  worker();
  await logged("began", 2);
  expect(await Promise.all(runs.map((run) => run.status()))).toEqual(["running", "pending"]);
  box.write({ finish: "" });
  for (const run of runs) await run.result();
  expect(box.lines("log")).toHaveLength(3);
});

test("canceling a run whose worker was killed frees its place under a limit, with no other worker", async () => {
  const { place, worker, logged } = stage();
  const pawl = await place.open();
  const options = { concurrency: { key: "k", limit: 1 } };
  const run = await pawl.start({ name: "long" }, 0, options);
  const holder = worker();
  await logged("began");
  await holder.kill("SIGKILL");
  await run.cancel();
  expect(await pawl.run({ name: "next", body: () => "ran" }, null, options)).toBe("ran");
});
