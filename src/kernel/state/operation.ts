export type Value = string | number | null | string[];

/** SQL as PostgreSQL spells it, within what SQLite can be made to accept. Tables are named `pawl_*`. */
export interface Statement {
  sql: string;
  values: Value[];
}

/**
 * Work on the store, as a generator that yields statements and is given their rows. The driver decides whether that
 * happens synchronously, so one body serves every database.
 */
export type Operation<Result> = Generator<Statement, Result, unknown[]>;

export function* query<Row>(sql: string, ...values: Value[]): Operation<Row[]> {
  return (yield { sql, values }) as Row[];
}
