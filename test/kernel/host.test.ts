// Pawl as a guest in a database that an application already uses.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { crc32 } from "node:zlib";
import pg from "pg";
import { beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { systemClock } from "../../src/base/clock.ts";
import { MIGRATIONS } from "../../src/kernel/store/migrations.ts";
import { PostgresDriver } from "../../src/kernel/store/postgres/driver.ts";
import { SqliteDriver } from "../../src/kernel/store/sqlite/driver.ts";
import { defineWorkflow, open } from "../../src/sdk/index.ts";
import { checkout } from "../support/pawl.ts";
import { AT_ONCE, fail, feed, Latch, ONCE, Place, postgres, range, refusal } from "./support.ts";

const echo = defineWorkflow({ name: "echo" }, ({ input, step }) => step.run({ name: "echo" }, () => input));

/** A place with a table of the host's, and a way to write to it in a transaction. */
async function shop() {
  const place = new Place();
  await place.sql("CREATE TABLE @orders (item INTEGER UNIQUE)");
  const insert = (connection: any, item: number) =>
    connection[postgres ? "query" : "exec"](`INSERT INTO ${place.tablePrefix}orders VALUES (${item})`);
  const orders = async () => (await place.sql("SELECT item FROM @orders ORDER BY item")).map(({ item }) => item);
  const flow = defineWorkflow({ name: "order" }, async ({ step }) => {
    const order = (item: number) =>
      step.transaction({ name: "order", retryPolicy: ONCE }, async (connection) => {
        await insert(connection, item);
        return item;
      });
    const items = await Promise.all(range(20).map(order));
    await step.sleep("park", 60);
    return items;
  });
  return { place, insert, orders, flow };
}

describe("step.transaction", () => {
  test("commits each step's writes once, side by side and through a replay", async () => {
    const { place, orders, flow } = await shop();
    expect([await (await place.open()).run(flow), await orders()]).toEqual([range(20), range(20)]);
  });

  test("undoes the writes of an attempt that throws, breaks a constraint or gives what cannot be stored", async () => {
    const { place, insert, orders } = await shop();
    const endings = [() => fail(), (connection: unknown) => insert(connection, 1), () => new Date()];
    const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
      step.transaction({ name: "order", retryPolicy: AT_ONCE }, async (connection) => {
        await insert(connection, 1);
        return endings.shift()?.(connection);
      }),
    );
    await expect((await place.open()).run(flow)).rejects.toMatchObject({ code: "VALUE_INVALID" });
    expect([endings, await orders()]).toEqual([[], []]);
  });

  test.each([
    ["ROLLBACK", false, []],
    ["ROLLBACK; BEGIN", false, []],
    ["COMMIT", true, [1]],
  ])("fails, and is not tried again, if its work says %s", async (sql, throws, kept) => {
    const { place, insert, orders } = await shop();
    const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
      step.transaction({ name: "order", retryPolicy: AT_ONCE }, async (connection: any) => {
        await insert(connection, 1);
        await connection[postgres ? "query" : "exec"](sql);
        return throws && fail();
      }),
    );
    await expect((await place.open()).run(flow)).rejects.toMatchObject({ code: "TRANSACTION_INVALID" });
    expect(await orders()).toEqual(kept);
  });

  test.runIf(!postgres)("on SQLite is refused, and undone, if it waits for a timer", async () => {
    const { place, insert, orders } = await shop();
    const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
      step.transaction("order", (connection) => sleep(1, insert(connection, 1))),
    );
    await expect((await place.open()).run(flow)).rejects.toMatchObject({ code: "TRANSACTION_INVALID" });
    expect(await orders()).toEqual([]);
  });

  test.skipIf(postgres)("does not undo what a step beside it wrote to the same handle", async () => {
    const { place, insert, orders } = await shop();
    const flow = defineWorkflow({ name: "flow" }, async ({ step }) => {
      let handle: unknown;
      await step.transaction("find", (connection) => {
        handle = connection;
      });
      await Promise.allSettled([
        step.transaction({ name: "refused", retryPolicy: ONCE }, () => fail()),
        step.run({ name: "beside" }, () => void insert(handle, 1)),
      ]);
    });
    await (await place.open()).run(flow);
    expect(await orders()).toEqual([1]);
  });

  test.runIf(postgres)("is undone when its run is canceled meanwhile", async () => {
    const { place, insert, orders } = await shop();
    const latch = new Latch();
    const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
      step.transaction("order", (client) => insert(client, 1).then(() => latch.hold(new AbortController()))),
    );
    const pawl = await place.serve([flow]);
    const run = await pawl.start(flow);
    await latch.reached();
    await run.cancel();
    latch.open();
    await pawl.serving.stop();
    expect([await orders(), await feed(run, "step.completed")]).toEqual([[], []]);
  });

  test.runIf(postgres)("says so when its work has caught the error that ended it", async () => {
    const { place, insert, orders } = await shop();
    const flow = defineWorkflow({ name: "flow" }, ({ step }) =>
      step.transaction("order", async (client) => {
        await insert(client, 1);
        await insert(client, 1).catch(() => {});
      }),
    );
    await expect((await place.open()).run(flow)).rejects.toMatchObject({ code: "TRANSACTION_INVALID" });
    expect(await orders()).toEqual([]);
  });
});

/** better-sqlite3 needs a later Node than Pawl does, so it is installed apart: `npm ci --prefix test/kernel/drivers`. */
const BETTER = join(import.meta.dirname, "drivers/node_modules/better-sqlite3");
const isLaterNode = Number.parseInt(process.versions.node, 10) >= 24;

describe.for<[string, string, boolean]>([
  ["@photostructure/sqlite", "@photostructure/sqlite", true],
  ["node:sqlite", "node:sqlite", isLaterNode],
  ["better-sqlite3", BETTER, isLaterNode && existsSync(BETTER)],
])("a handle of %s", ([_name, library, isPresent]) => {
  beforeEach(({ skip }) => skip(postgres !== undefined || !isPresent));

  function connect(place: Place, options = {}) {
    const exported = createRequire(import.meta.url)(library);
    const handle = new (exported.DatabaseSync ?? exported)(place.database, options);
    onTestFinished(() => handle.close());
    return handle;
  }

  test("is given to step.transaction", async () => {
    const { place, orders, flow } = await shop();
    const pawl = await place.open([flow], { database: connect(place) });
    pawl.worker();
    expect([await (await pawl.start(flow)).result(), await orders()]).toEqual([range(20), range(20)]);
  });

  test("starts a run in a transaction of the host's, if that commits", async () => {
    const { place, insert, orders } = await shop();
    const database = connect(place);
    const pawl = await place.open([echo], { database });
    pawl.worker();
    const order = async (item: number, end: string) => {
      database.exec("BEGIN");
      insert(database, item);
      const run = await pawl.start(echo, item, { transaction: database });
      // The worker shares the handle, so it can see the run now. It must not execute it yet.
      await sleep(20);
      database.exec(end);
      return run.result().catch(({ code }) => code);
    };
    expect([await order(1, "ROLLBACK"), await order(2, "COMMIT")]).toEqual(["RUN_NOT_FOUND", 2]);
    expect([await orders(), (await pawl.list()).length]).toEqual([[2], 1]);
  });

  test("is neither configured nor closed, and may read BigInts", async () => {
    const place = new Place();
    const database = connect(place, { readBigInts: true });
    database.defaultSafeIntegers?.();
    database.exec("PRAGMA synchronous = OFF; PRAGMA busy_timeout = 7");
    const pragmas = ["journal_mode", "synchronous", "busy_timeout", "user_version", "foreign_keys"];
    const settings = () => pragmas.map((name) => database.prepare(`PRAGMA ${name}`).get());
    const before = settings();
    const pawl = await place.open([], { database });
    expect(await pawl.run(echo, 1)).toBe(1);
    await pawl.close();
    expect(settings()).toEqual(before);
  });

  test("keeps Pawl's records out of a transaction of the host's", async () => {
    const { place, insert, orders } = await shop();
    const database = connect(place);
    const pawl = await place.open([], { database });
    database.exec("BEGIN");
    insert(database, 1);
    const started = pawl.start(echo);
    await sleep(30);
    database.exec("ROLLBACK");
    expect([await (await started).status(), await orders()]).toEqual(["pending", []]);
  });

  test.each(["WAL", "DELETE"])("waits for another's lock in the mode %s, with no busy timeout", async (mode) => {
    const place = new Place();
    const database = connect(place);
    database.exec(`PRAGMA journal_mode = ${mode}; PRAGMA busy_timeout = 0`);
    const script = `const other = new (require("@photostructure/sqlite").DatabaseSync)(process.argv[1]);
      other.exec("PRAGMA busy_timeout = 30000; BEGIN EXCLUSIVE");
      process.stdout.write("locked", () => setTimeout(() => other.exec("COMMIT"), 50));`;
    async function locked<Result>(work: () => Promise<Result>) {
      const other = spawn(process.execPath, ["-e", script, place.database], { cwd: checkout, env: {} });
      await once(other.stdout, "data");
      return (await Promise.all([work(), once(other, "exit")]))[0];
    }
    const pawl = await locked(() => place.open([], { database }));
    expect(await locked(() => pawl.run(echo, "through"))).toBe("through");
    expect(await locked(() => pawl.list())).toHaveLength(1);
  });
});

test.runIf(postgres)("a pool of one connection is enough, and is left as it was", async () => {
  const { place, orders, flow } = await shop();
  const types = { getTypeParser: () => () => "the host's own" };
  const database = new pg.Pool({ connectionString: place.database, max: 1, types });
  onTestFinished(() => database.end());
  const session = async () => (await database.query({ text: "SHOW ALL", types: pg.types })).rows;
  const before = await session();
  const pawl = await place.open([flow], { database });
  pawl.worker();
  expect(await (await pawl.start(flow)).result()).toEqual(range(20));
  await pawl.close();
  expect([await orders(), await session(), database.idleCount]).toEqual([range(20), before, 1]);
});

test("two prefixes in one database do not meet, nor touch a table of the host's", async () => {
  const place = new Place();
  await place.sql("CREATE TABLE @runs (mine TEXT)");
  const [a, b] = await Promise.all(["a_", "b_"].map((end) => place.open([], { tablePrefix: place.tablePrefix + end })));
  await a.run(echo, "pawl_runs", { idempotencyKey: "key" });
  expect(await b.run(echo, "b", { idempotencyKey: "key" })).toBe("b");
  await expect(place.open()).rejects.toThrow(/already exists/);
  expect(await place.sql("SELECT mine FROM @runs")).toEqual([]);
  await expect(place.sql("SELECT * FROM @migrations")).rejects.toThrow();
});

test("a run that was stored before there were limits and streams goes on, and can use both", async () => {
  const place = new Place();
  const options = { prefix: place.tablePrefix, owner: "", migrations: MIGRATIONS.slice(0, 1), clock: systemClock };
  const driver = new (postgres ? PostgresDriver : SqliteDriver)(place.database, options);
  await driver.transact([]).finally(() => driver.close());
  await place.sql(`INSERT INTO @runs VALUES ('old', 'flow', NULL, 'flow', NULL, NULL, '{}', 'default', 0, 'pending',
    NULL, 1, 1, 1, 1, NULL, 0, NULL, '{}', 1, NULL, 1)`);
  const checksum = crc32("1 run.created null null null null");
  await place.sql(`INSERT INTO @events VALUES ('old', 1, 1, 'run.created', NULL, NULL, NULL, NULL, ${checksum})`);
  const flow = defineWorkflow({ name: "flow" }, ({ step }) => step.run({ name: "say" }, ({ write }) => write("hi")));
  const pawl = await place.serve([flow]);
  const runs = [pawl.get("old"), await pawl.start(flow, null, { concurrency: { key: "k", limit: 1 } })];
  for (const run of runs) await run.result();
  expect(await place.sql("SELECT value FROM @chunks")).toEqual([{ value: '"hi"' }, { value: '"hi"' }]);
});

test("a migration keeps the runs, one that fails leaves no trace, and older code then refuses the database", async () => {
  const place = new Place();
  const id = (await (await place.open()).start(echo)).id;
  async function upgrade(...statements: string[]) {
    const options = { prefix: place.tablePrefix, owner: "", migrations: [...MIGRATIONS, () => statements] };
    const driver = new (postgres ? PostgresDriver : SqliteDriver)(place.database, { ...options, clock: systemClock });
    await driver.transact([]).finally(() => driver.close());
  }
  const add = "ALTER TABLE pawl_runs ADD COLUMN colour TEXT";
  await expect(upgrade(add, "NOT SQL")).rejects.toMatchObject({ code: "STORE_FAILED" });
  expect(await (await place.open()).list()).toMatchObject([{ id }]);
  await Promise.all([upgrade(add), upgrade(add)]);
  expect(await place.sql("SELECT id, colour FROM @runs")).toEqual([{ id, colour: null }]);
  await expect(place.open()).rejects.toMatchObject({ code: "STORE_TOO_NEW", hint: "Upgrade Pawl." });
});

test("a database that cannot be used is named at once, without its password", async () => {
  const { database } = new Place();
  if (!postgres) writeFileSync(database, "not a database, but long enough to be read as the header of one".repeat(9));
  const error = await refusal(open({ database: postgres ? `${database.replace("@", ":hunter2@")}_gone` : database }));
  expect(error).toMatchObject({ code: "STORE_FAILED", message: expect.stringMatching(/postgres_gone|app\.db/) });
  expect(error.message).not.toContain("hunter2");
});
