import pg from "pg";
import { expect, onTestFinished, test, vi } from "vitest";
import { RUN_COLUMNS } from "../../src/kernel/state/rows.ts";
import { defineWorkflow } from "../../src/sdk/index.ts";
import { Place, postgres } from "./support.ts";

const child = defineWorkflow({ name: "child" }, ({ step }) => step.run({ name: "work" }, () => 1));
const parent = defineWorkflow({ name: "parent" }, ({ step }) => step.runWorkflow(child));

test.each([
  ["with no statistics", "NULL", "SELECT"],
  ["after one wide map", "'wide'", "ANALYZE @runs"],
])("a small tree is read without a scan of all runs, %s", async (_case, parentOfMany, analyze) => {
  const place = new Place();
  const pool = new pg.Pool({ connectionString: postgres });
  onTestFinished(() => pool.end());
  const kernel = place.kernel({ database: pool });
  const { id, ended } = await kernel.run(parent, null, {});
  await ended;
  const copied = Object.values({ ...RUN_COLUMNS, id: "'copy' || n", parent: parentOfMany });
  await place.sql("ALTER TABLE @runs SET (autovacuum_enabled = off)");
  await place.sql(`INSERT INTO @runs SELECT ${copied} FROM @runs, generate_series(1, 20000) AS n WHERE id = '${id}'`);
  await place.sql(analyze);

  const sent = vi.spyOn(pool, "query");
  expect(await kernel.tree(id)).toHaveLength(2);
  await kernel.usage(id);
  const reads = sent.mock.calls.map(([each]: any) => each).filter(({ text }) => text.includes("_runs"));

  expect(reads.length).toBeGreaterThan(1);
  for (const { text, values } of reads)
    expect(JSON.stringify((await pool.query(`EXPLAIN ${text}`, values)).rows)).not.toContain("Seq Scan");
});
