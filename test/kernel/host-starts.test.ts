// A run that is started inside a transaction of the host's.
import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { openSqlite } from "../../src/base/sqlite.ts";
import { defineWorkflow } from "../../src/sdk/index.ts";
import { until } from "../support/pawl.ts";
import { fail, ONCE, Place, postgres, range, refusal } from "./support.ts";

const echo = defineWorkflow({ name: "echo" }, ({ input }) => input);

/** A Pawl with a worker on the host's own handle or pool, and a way to get a connection of the host's. */
async function host() {
  const place = new Place();
  const database: any = postgres ? new pg.Pool({ connectionString: postgres }) : openSqlite(place.database);
  onTestFinished(() => (postgres ? database.end() : database.close()));
  const pawl = await place.open([echo], { database });
  pawl.worker();
  async function connect() {
    const transaction = postgres ? await database.connect() : database;
    onTestFinished(() => transaction.release?.());
    return { transaction, say: async (sql: string) => transaction[postgres ? "query" : "exec"](sql) };
  }
  return { place, database, pawl, connect };
}

test("runs exist if and only if the transaction commits, with their options", async () => {
  const { place, pawl, connect } = await host();
  const { transaction, say } = await connect();
  const long = "x".repeat(100_000);
  async function startThree(end: string) {
    await say("BEGIN");
    const options = { transaction, concurrency: { key: "k", limit: 1 } };
    const runs = [];
    for (const input of [1, long, 3]) runs.push(await pawl.start(echo, input, options));
    expect(await place.sql("SELECT id FROM @runs")).toEqual([]);
    await say(end);
    return Promise.all(runs.map((run) => run.result().catch(({ code }) => code)));
  }
  expect(await startThree("ROLLBACK")).toEqual(range(3).map(() => "RUN_NOT_FOUND"));
  expect([await place.sql("SELECT run FROM @events"), await place.sql("SELECT * FROM @limits")]).toEqual([[], []]);
  expect(await startThree("COMMIT")).toEqual([1, long, 3]);
});

test("an idempotency key finds a run of this transaction or an earlier one", async () => {
  const { pawl, connect } = await host();
  const { transaction, say } = await connect();
  await pawl.run(echo, "earlier", { idempotencyKey: "a" });
  await say("BEGIN");
  const runs = [];
  for (const [index, idempotencyKey] of ["a", "b", "b"].entries())
    runs.push(await pawl.start(echo, index, { transaction, idempotencyKey }));
  await say("COMMIT");
  expect(await Promise.all(runs.map((run) => run.result()))).toEqual(["earlier", 1, 1]);
});

test.runIf(postgres).each([
  ["COMMIT", "first"],
  ["ROLLBACK", "second"],
])("of two open transactions with one key, neither fails when the first ends in %s", async (end, winner) => {
  const { place, pawl, connect } = await host();
  const [first, second] = [await connect(), await connect()];
  for (const { say } of [first, second]) await say("BEGIN");
  await pawl.start(echo, "first", { transaction: first.transaction, idempotencyKey: "k" });
  const racing = pawl.start(echo, "second", { transaction: second.transaction, idempotencyKey: "k" });
  const blocked = `SELECT 1 FROM pg_locks WHERE NOT granted AND pid = ${second.transaction.processID}`;
  await until(async () => (await place.sql(blocked)).length);
  await first.say(end);
  const run = await racing;
  expect((await second.say("COMMIT")).command).toBe("COMMIT");
  expect(await run.result()).toBe(winner);
});

test.runIf(postgres)("an open transaction does not hold up other runs with the same input", async () => {
  const { pawl, connect } = await host();
  const { transaction, say } = await connect();
  const input = "x".repeat(5000);
  await say("BEGIN");
  await pawl.start(echo, input, { transaction });
  expect(await pawl.run(echo, input)).toBe(input);
  await say("COMMIT");
});

test.runIf(postgres)("the host is given the server's own error", async () => {
  const { pawl, connect } = await host();
  const { transaction, say } = await connect();
  await say("BEGIN READ ONLY");
  expect((await refusal(pawl.start(echo, 1, { transaction }))).code).toBe("25006");
  await say("ROLLBACK");
});

test("step.transaction starts a run together with its own record", async () => {
  const { pawl } = await host();
  const starter = defineWorkflow({ name: "starter" }, ({ input, step }) =>
    step.transaction({ name: "start", retryPolicy: ONCE }, async (transaction) => {
      const { id } = await pawl.start(echo, input, { transaction });
      return input === "kept" ? id : fail();
    }),
  );
  await refusal(pawl.run(starter, "undone"));
  expect(await pawl.get(await pawl.run(starter, "kept")).result()).toBe("kept");
  expect(await pawl.list({ workflow: "echo" })).toHaveLength(1);
});

test("a connection with no open transaction, a pool, or anything else is refused", async () => {
  const { database, pawl, connect } = await host();
  for (const transaction of [(await connect()).transaction, database, {}, null])
    expect((await refusal(pawl.start(echo, 1, { transaction }))).code).toBe("TRANSACTION_INVALID");
  expect((await refusal(pawl.run(echo, 1, { transaction: database } as never))).code).toBe("OPTION_INVALID");
  expect(await pawl.list()).toEqual([]);
});
