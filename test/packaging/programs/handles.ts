// Compiled, and never run: each library's own type of handle is a database to Pawl.
import { DatabaseSync } from "node:sqlite";
import BetterSqlite from "better-sqlite3";
import { open } from "pawl";
import pg from "pg";

await open({ database: new DatabaseSync("app.db") });
await open({ database: new BetterSqlite("app.db") });
await open({ database: new pg.Pool() });
// @ts-expect-error: one connection is not a pool
await open({ database: new pg.Client() });
