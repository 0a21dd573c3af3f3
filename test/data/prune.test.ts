// What may be removed, and what happens meanwhile. prune.postgres.test.ts runs the same on PostgreSQL.
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import type { Workflow } from "../../src/kernel/index.ts";
import { findOldRuns, finishRemovals } from "../../src/runs/prune/index.ts";
import { defineWorkflow } from "../../src/sdk/index.ts";
import { fail, ONCE, Place, range } from "../kernel/support.ts";
import { until } from "../support/pawl.ts";

const child = defineWorkflow({ name: "child" }, () => "x".repeat(10_000));
const job = defineWorkflow({ name: "job" }, async ({ input, step, run }) => {
  if (input === "parent") await step.runWorkflow(child);
  if (input === "wait") await step.waitForSignal({ signal: "never" });
  await step.run({ name: "work", retryPolicy: ONCE }, () => (input === "fail" && run.stops === 0 ? fail() : 1));
}) as Workflow;

function rig() {
  const tables = new Place();
  const kernel = tables.kernel();
  kernel.register(child as Workflow);
  const runsFolder = fs.mkdtempSync(join(tmpdir(), "pawl-prune-"));
  onTestFinished(() => fs.rmSync(runsFolder, { recursive: true }));
  const place = { kernel, runsFolder, units: () => expect.fail("There are no worktrees") };
  const drive = (id: string) => kernel.drive(id, job, { linger: () => 0 });
  return {
    ...{ tables, kernel, place, drive },
    async run(input = "", labels = {}) {
      const id = await kernel.start(job, input, { labels });
      await drive(id);
      for (const run of await kernel.tree(id)) {
        fs.mkdirSync(join(runsFolder, run.id));
        fs.writeFileSync(join(runsFolder, run.id, "log"), "12345");
      }
      return id;
    },
    find: (olderThanMs = 0) => findOldRuns(place, { olderThanMs, where: () => true }),
    stored: async () => (await tables.sql("SELECT id FROM @runs")).map(({ id }) => id).sort(),
    folders: () => fs.readdirSync(runsFolder).sort(),
  };
}

test("ended trees go with their events, blobs and folders, and open or young ones stay", async () => {
  const r = rig();
  const [parent, failed, canceled, waiting] = await Promise.all(
    ["parent", "fail", "wait", "wait"].map((how) => r.run(how)),
  );
  await r.kernel.cancel(canceled as string);
  const pending = await r.kernel.start(job, "");
  fs.mkdirSync(join(r.place.runsFolder, "of-another-database"));
  expect((await r.find(60_000)).runs).toEqual([]);

  const { runs, remove } = await r.find();
  expect(runs.find(({ id }) => id === parent)).toMatchObject({ workflow: "job", status: "completed", bytes: 10 });
  expect([(await r.stored()).length, await r.tables.sql("SELECT hash FROM @blobs")]).toEqual([6, [expect.anything()]]);
  expect((await remove()).sort()).toEqual([parent, failed, canceled].sort());

  expect(await r.stored()).toEqual([waiting, pending].sort());
  expect(r.folders()).toEqual([waiting, "of-another-database"]);
  expect(await r.tables.sql("SELECT hash FROM @blobs")).toEqual([]);
  expect(await r.tables.sql("SELECT run FROM @events WHERE run NOT IN (SELECT id FROM @runs)")).toEqual([]);
});

test("a run that is resumed or rerun after the listing stays, with its files", async () => {
  const r = rig();
  const [resumed, finished, repeated, idle] = [await r.run("fail"), await r.run("fail"), await r.run(), await r.run()];
  const { remove } = await r.find();
  const listedAt = r.kernel.clock.now();
  await until(() => r.kernel.clock.now() > listedAt + 1);
  await Promise.all([r.kernel.resume(resumed), r.kernel.resume(finished)]);
  await r.drive(finished);
  const rerun = await r.run("", { past: repeated });

  expect(await remove()).toEqual([idle]);
  const kept = [resumed, finished, repeated, rerun].sort();
  expect([await r.stored(), r.folders()]).toEqual([kept, kept]);
});

test("exactly the runs that no remaining rerun leads back to are removed", async () => {
  const history = fc.array(fc.record({ waits: fc.boolean(), past: fc.option(fc.nat(), { freq: 3 }) }), {
    maxLength: 6,
  });
  const check = fc.asyncProperty(history, async (specs) => {
    const r = rig();
    const made: { id: string; chain: string[] }[] = [];
    const needed = new Set<string>();
    for (const { waits, past: index } of specs) {
      const past = index === null ? undefined : made[index % made.length];
      const id = await r.run(waits ? "wait" : "", past && { past: past.id });
      made.push({ id, chain: [id, ...(past?.chain ?? [])] });
      if (waits) for (const each of made.at(-1)?.chain ?? []) needed.add(each);
    }
    const { runs, remove } = await r.find();
    expect((await remove()).sort()).toEqual(runs.flatMap(({ id, spared }) => (spared ? [] : id)).sort());
    expect(await r.stored()).toEqual([...needed].sort());
    await r.kernel.close();
  });
  await fc.assert(check, { seed: 1, numRuns: 10 });
});

test("a schedule's last run stays, and so does a run whose worktrees may be on another machine", async () => {
  const r = rig();
  const last = await r.run();
  await r.kernel.schedule(job, "", { name: "nightly", cron: "0 0 1 1 *" });
  await r.tables.sql(`UPDATE @schedules SET last_run = '${last}'`);
  const elsewhere = await r.run("", { isolated: true });
  fs.rmSync(join(r.place.runsFolder, elsewhere), { recursive: true });

  const { runs, remove } = await r.find();
  expect(Object.fromEntries(runs.map(({ id, spared }) => [id, spared]))).toEqual({
    [last]: expect.stringContaining("nightly"),
    [elsewhere]: expect.stringContaining("another machine"),
  });
  expect(await remove()).toEqual([]);
});

test.each(["before", "after"])("a removal that dies %s its commit leaves each run whole or gone", async (when) => {
  const r = rig();
  const id = await r.run("parent");
  const whole = r.folders();
  const commit = r.kernel.remove.bind(r.kernel);
  vi.spyOn(r.kernel, "remove").mockImplementation(async (...given) =>
    fail(when === "after" && (await commit(...given))),
  );
  await expect((await r.find()).remove()).rejects.toBeDefined();
  const list = join(r.place.runsFolder, r.folders()[0] as string);
  // No process has this pid.
  fs.renameSync(list, list.replace(`removing-${process.pid}`, `removing-${2 ** 30}`));

  await finishRemovals(r.place);

  const left = when === "after" ? [] : whole;
  expect([await r.stored(), r.folders(), whole]).toEqual([left, left, expect.arrayContaining([id])]);
});

test("prune chooses by workflow and status, past one batch, and frees idempotency keys", async () => {
  const r = rig();
  vi.stubEnv("PAWL_HOME", r.place.runsFolder);
  onTestFinished(() => void vi.unstubAllEnvs());
  const pawl = await r.tables.open();
  let calls = 0;
  const counted = defineWorkflow({ name: "counted" }, ({ step }) => step.run({ name: "count" }, () => ++calls));
  await Promise.all(range(510).map((key) => pawl.run(counted, undefined, { idempotencyKey: `k${key}` })));
  const [other, failed] = [await r.run(), await r.run("fail")];

  expect((await pawl.prune({ olderThan: 0, dryRun: true })).removed).toHaveLength(512);
  expect(await pawl.prune({ olderThan: "1h" })).toEqual({ removed: [], kept: [] });
  expect(await pawl.prune({ olderThan: 0, statuses: ["failed"] })).toEqual({ removed: [failed], kept: [] });
  expect((await pawl.prune({ olderThan: 0, workflow: "counted" })).removed).toHaveLength(510);
  expect(await r.stored()).toEqual([other]);
  expect(await pawl.run(counted, undefined, { idempotencyKey: "k0" })).toBe(511);
  for (const options of [undefined, {}, { olderThan: 0, status: "failed" }, { olderThan: 0, statuses: ["waiting"] }]) {
    await expect(pawl.prune(options as never)).rejects.toMatchObject({ code: "OPTION_INVALID" });
  }
});
