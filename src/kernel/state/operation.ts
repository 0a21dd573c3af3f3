import type { SqlValue } from "../../base/sqlite.ts";

/** SQL that SQLite and PostgreSQL both accept, with `?1` for the first value. Tables are named `pawl_*`. */
export interface Statement {
  sql: string;
  values: SqlValue[];
}

/**
 * Work on the store, as a generator that yields statements and is given their rows. The driver decides whether that
 * happens synchronously, so one body serves every database. An operation that refuses must throw before it writes.
 */
export type Operation<Result> = Generator<Statement, Result, unknown[]>;

export function* query<Row>(sql: string, ...values: SqlValue[]): Operation<Row[]> {
  return (yield { sql, values }) as Row[];
}
