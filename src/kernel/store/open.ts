import { PawlError } from "../../base/errors.ts";
import type { SqliteDatabase } from "../../base/sqlite.ts";
import type { Driver } from "./driver.ts";
import type { Pool } from "./postgres/connection.ts";
import { PostgresDriver, type PostgresOptions } from "./postgres/driver.ts";
import { SqliteDriver, type SqliteOptions } from "./sqlite/driver.ts";

/**
 * Where Pawl stores its runs: the path of a SQLite file, `:memory:`, a `postgres://` URL, an open SQLite handle, or a
 * pool from the `pg` package. Pawl never closes a handle or pool that it was given.
 */
export type Database = string | SqliteDatabase | Pool;

export function isPostgresUrl(text: string): boolean {
  return /^postgres(ql)?:\/\//.test(text);
}

export function isPostgres(database: Database): boolean {
  return typeof database === "string" ? isPostgresUrl(database) : "totalCount" in Object(database);
}

export function openDriver(database: Database, options: SqliteOptions & PostgresOptions): Driver {
  // A prefix must be lower case because PostgreSQL folds names, and short because it truncates them at 63 bytes.
  if (!/^[a-z_][a-z0-9_]{0,39}$/.test(options.prefix)) {
    throw new PawlError("OPTION_INVALID", `${JSON.stringify(options.prefix)} cannot be a table prefix`, {
      hint: "Use up to 40 lower-case letters, digits and underscores, such as jobs_.",
    });
  }
  if (isPostgres(database)) return new PostgresDriver(database as string | Pool, options);
  const isPath = typeof database === "string" && database !== "" && !database.includes("://");
  if (isPath || "prepare" in Object(database)) return new SqliteDriver(database as string | SqliteDatabase, options);
  throw new PawlError("OPTION_INVALID", "Pawl cannot use what was given as its database", {
    hint: "Give a path, a postgres:// URL, a handle of node:sqlite, better-sqlite3 or bun:sqlite, or a pg Pool.",
  });
}
