export type Value = string | number | null | string[];

/** A statement in PostgreSQL's dialect, limited to what the SQLite driver can translate. Tables are named `pawl_*`. */
export interface Statement {
  sql: string;
  values: Value[];
}

/**
 * Work on the store, as a generator that yields statements and is given their rows. The driver decides whether that
 * happens synchronously, so one body serves every database.
 *
 * On a path that every step or run takes, declare the generator at the top of its module. V8 makes a new prototype for each
 * `function*` expression that is evaluated, which costs more than a step's own work and defeats the caches of its callers.
 */
export type Operation<Result> = Generator<Statement, Result, unknown[]>;

export function* query<Row>(sql: string, ...values: Value[]): Operation<Row[]> {
  return (yield { sql, values }) as Row[];
}
