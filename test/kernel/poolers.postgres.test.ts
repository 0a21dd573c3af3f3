import pg from "pg";
import { expect, onTestFinished, test, vi } from "vitest";
import { defineWorkflow } from "../../src/sdk/index.ts";
import { until } from "../support/pawl.ts";
import { startPostgres } from "../support/postgres.ts";
import { startPgBouncer } from "./pgbouncer.ts";
import { Place, postgres, range, reaches, refusal } from "./support.ts";

const child = defineWorkflow({ name: "child" }, ({ input, step }) =>
  step.run({ name: "work", slot: { name: "few", limit: 2 } }, () => input),
);

const flow = defineWorkflow({ name: "flow" }, async ({ input, step }) => [
  await step.runWorkflow(child, input, { queue: "default" }),
  await step.transaction("read", async (client) => (await client.query("SELECT 'read' AS word")).rows[0].word),
  (await step.waitForSignal({ signal: "go" }))?.data,
]);

const subscriptions = (place: Place) =>
  place.sql("SELECT 1 FROM pg_stat_activity WHERE query LIKE '%LISTEN @hints' AND pid <> pg_backend_pid()");

test.each(["a URL", "a pool"])(
  "processes share runs through PgBouncer in transaction mode, given %s",
  async (given) => {
    const url = await startPgBouncer(postgres as string, "transaction");
    const place = new Place(url);
    const pool = new pg.Pool({ connectionString: url });
    onTestFinished(() => pool.end());
    const options = { database: given === "a URL" ? url : pool };
    const [client, ...workers] = await Promise.all(range(3).map(() => place.open([flow, child], options)));
    for (const each of workers) each.worker();

    const runs = await Promise.all(range(8).map((index) => client.start(flow, index)));
    for (const run of runs) await reaches(run, "waiting").then(() => run.signal("go", "went"));

    expect(await Promise.all(runs.map((run) => run.result()))).toEqual(
      range(8).map((index) => [index, "read", "went"]),
    );
    for (const _session of range(6))
      expect(await place.sql("SELECT 1 FROM pg_listening_channels() AS name WHERE name = '@hints'")).toEqual([]);
  },
);

test("a crash of the server behind the pooler loses no step and repeats none", async () => {
  const cluster = await startPostgres();
  onTestFinished(() => cluster.stop());
  const place = new Place(await startPgBouncer(cluster.url, "transaction"));
  let calls = 0;
  let restarted: Promise<void> | undefined;
  const chain = defineWorkflow({ name: "chain" }, async ({ step }) => {
    for (const index of range(20)) {
      await step.run({ name: "work" }, async () => {
        calls++;
        if (index !== 10) return;
        await cluster.halt();
        // This step's commit meets the server while it is away.
        restarted = cluster.start();
      });
    }
  });
  await (await (await place.serve([chain])).start(chain)).result();
  await restarted;
  expect([calls, (await place.sql("SELECT 1 FROM @events WHERE type = 'step.completed'")).length]).toEqual([20, 20]);
});

test("notifications are still used through PgBouncer in session mode", async () => {
  const place = new Place(await startPgBouncer(postgres as string, "session"));
  const pawl = await place.serve([child]);
  await until(async () => (await subscriptions(place)).length === 1);
  expect(await (await pawl.start(child, 7)).result()).toBe(7);
});

test("statements stay prepared where there is no pooler", async () => {
  const pool = new pg.Pool({ connectionString: postgres });
  onTestFinished(() => pool.end());
  const pawl = await new Place().open([], { database: pool });
  const sent = vi.spyOn(pool, "query");
  await pawl.list();
  expect(sent).toHaveBeenCalledWith(expect.objectContaining({ name: expect.stringMatching(/^pawl_/) }));
});

test("a pooler's refusal is given as the cause", async () => {
  const url = await startPgBouncer(postgres as string, "transaction");
  const { message, hint } = await refusal(new Place(url.replace(/postgres$/, "other")).open());
  expect([message, hint]).toEqual([expect.stringContaining("no such database"), expect.stringContaining("pooler")]);
});
