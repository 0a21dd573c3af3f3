import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { perform, Statements } from "../../src/kernel/store/postgres/connection.ts";
import { didCommit } from "../../src/kernel/store/postgres/receipt.ts";
import { Place, postgres } from "./support.ts";

test("a late question about an earlier commit does not hide that a later one has landed", async () => {
  const place = new Place();
  await place.kernel().ready();
  const pool = new pg.Pool({ connectionString: postgres });
  onTestFinished(() => pool.end());
  const statements = new Statements(place.tablePrefix);
  const hasLanded = (number: number) =>
    perform(didCommit({ writer: "w", number }), (each) => statements.run(pool, each));
  await place.sql("INSERT INTO @receipts VALUES ('w', 4, 0)");

  expect([await hasLanded(2), await hasLanded(4), await hasLanded(6)]).toEqual([false, true, false]);
  expect(await place.sql("SELECT number::int FROM @receipts WHERE writer = 'w'")).toEqual([{ number: 7 }]);
});
