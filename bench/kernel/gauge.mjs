import { execFileSync } from "node:child_process";
import { DatabaseSync } from "node:sqlite";

/** The rows of a query, on a connection of its own. */
export async function query(connectionString, sql) {
  const { default: pg } = await import("pg");
  const client = new pg.Client({ connectionString });
  await client.connect();
  return (await client.query(sql).finally(() => client.end())).rows;
}

/** The size of the tables with their indexes and how many transactions have written. A server with a store of its own tells neither. */
export async function gauge(database) {
  if (database.startsWith("{")) return undefined;
  if (database.startsWith("postgres:")) {
    const sql = `SELECT sum(pg_total_relation_size(relid))::float8 AS bytes,
      pg_snapshot_xmax(pg_current_snapshot())::text::float8 AS commits FROM pg_stat_user_tables`;
    return (await query(database, sql))[0];
  }
  const sqlite = new DatabaseSync(database, { readOnly: true });
  const row = sqlite.prepare("SELECT page_count * page_size AS bytes FROM pragma_page_count, pragma_page_size").get();
  sqlite.close();
  // The index of the log counts commits at byte 8. Another process reads it: closing it here would drop SQLite's locks.
  return { ...row, commits: Number(execFileSync("od", ["-An", "-tu4", "-j8", "-N4", `${database}-shm`])) };
}
