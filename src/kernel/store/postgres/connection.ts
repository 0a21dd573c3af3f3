import { sha256 } from "../../../base/json.ts";
import type { Operation, Statement } from "../../state/operation.ts";
import { withPrefix } from "../driver.ts";

/** The parts of the `pg` package's API that Pawl uses, so that its users need no types for it. */
export interface Queryable {
  /** Runs a statement, and returns its rows. */
  query(statement: { text: string }): Promise<{ rows: unknown[] }>;
}

/** A connection that was taken from a pool. */
export interface Client extends Queryable {
  /** The id of the server's process, as it was announced when the connection was made. */
  readonly processID?: number | null;
  /** Adds a listener for the loss of the connection. */
  on(event: "error", listener: (error: Error) => void): unknown;
  /** Removes that listener. */
  off(event: "error", listener: (error: Error) => void): unknown;
  /** Returns the connection to its pool, or closes it if `destroy` is true. */
  release(destroy?: boolean): void;
}

/** A pool of connections from the `pg` package. */
export interface Pool extends Queryable {
  /** How many connections the pool has now. */
  readonly totalCount: number;
  /** The pool's settings, of which Pawl reads only the most connections that it may have. */
  readonly options?: { max?: number | undefined };
  /** Takes a connection from the pool. */
  connect(): Promise<Client>;
}

/** Queries time out, because a broken network gives no error of its own for many minutes. */
const QUERY_TIMEOUT_MS = 30_000;

export const BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED";

const NUMBER_TYPES = new Set([20, 21, 23, 701, 1700]);

// These parsers are passed with each statement, because those of `pg` are global and the application may have changed
// them.
const types = { getTypeParser: (oid: number) => (NUMBER_TYPES.has(oid) ? Number : String) };

/** An error from the server or the connection, as opposed to one from a transition or the application's work. */
export class PostgresError extends Error {
  readonly state: string | undefined;

  constructor(cause: unknown) {
    super("The statement failed", { cause });
    const { severity, code } = cause as { severity?: string; code?: string };
    this.state = severity === undefined ? undefined : code;
  }

  /** Whether the connection broke, or the server is stopping, starting, full or now a standby. */
  get isOutage(): boolean {
    return this.state === undefined || /^(08|57P|53300|25006|25P03)/.test(this.state);
  }

  /** Whether a not-null or unique constraint was violated. */
  get isViolation(): boolean {
    return this.state === "23502" || this.state === "23505";
  }

  /** Whether this transaction lost to a concurrent one and had no effect. */
  get isConflict(): boolean {
    return /^(40001|40P01|55P03)$/.test(this.state ?? "");
  }
}

/** Prepares each statement once for each connection, under a name made from its text. */
export class Statements {
  /**
   * Whether a pooler is in between. It may give each transaction a different session, so no statement can stay
   * prepared.
   */
  isPooled = false;
  readonly #prefix: string;
  readonly #known = new Map<string, { name: string; text: string }>();

  constructor(prefix: string) {
    this.#prefix = prefix;
  }

  async run<Row>(on: Queryable, { sql, values }: Statement, { prepare = !this.isPooled } = {}): Promise<Row[]> {
    const statement = this.#known.get(sql) ?? this.#learn(sql);
    // A statement without values is sent as a simple query, which may hold several statements.
    const name = values.length === 0 || !prepare ? undefined : statement.name;
    const config = { text: statement.text, name, values, types, query_timeout: QUERY_TIMEOUT_MS };
    try {
      return (await on.query(config)).rows as Row[];
    } catch (error) {
      throw new PostgresError(error);
    }
  }

  #learn(sql: string): { name: string; text: string } {
    const text = withPrefix(sql, this.#prefix);
    const statement = { name: `pawl_${sha256(text).slice(0, 16)}`, text };
    this.#known.set(sql, statement);
    return statement;
  }
}

export async function perform<Result>(
  operation: Operation<Result>,
  run: (statement: Statement) => Promise<unknown[]>,
): Promise<Result> {
  let next = operation.next([]);
  while (!next.done) next = operation.next(await run(next.value));
  return next.value;
}

/** One try at a transaction. It takes a client from the pool only in `begin`, since a single statement needs none. */
export class Connection {
  readonly #pool: Pool;
  readonly #statements: Statements;
  #client: Client | undefined;
  #isBroken = false;

  constructor({ pool, statements }: { pool: Pool; statements: Statements }) {
    this.#pool = pool;
    this.#statements = statements;
  }

  get client(): Client | undefined {
    return this.#client;
  }

  async begin(sql: string): Promise<void> {
    if (this.#client) return;
    const client = await this.#pool.connect().catch((error) => Promise.reject(new PostgresError(error)));
    client.on("error", ignore);
    this.#client = client;
    await this.run({ sql, values: [] });
  }

  async run<Row>(statement: Statement): Promise<Row[]> {
    try {
      return await this.#statements.run(this.#client ?? this.#pool, statement);
    } catch (error) {
      this.#isBroken ||= (error as PostgresError).isOutage;
      throw error;
    }
  }

  async commit(): Promise<void> {
    if (!this.#client) return;
    await this.run({ sql: "COMMIT", values: [] });
    this.#release(false);
  }

  /** Rolls back whatever was not committed. A connection that may be broken is closed instead, which needs no reply. */
  async end(): Promise<void> {
    if (!this.#client) return;
    const rolledBack = !this.#isBroken && (await this.run({ sql: "ROLLBACK", values: [] }).then(Boolean, () => false));
    this.#release(!rolledBack);
  }

  #release(destroy: boolean): void {
    if (!destroy) this.#client?.off("error", ignore);
    this.#client?.release(destroy);
    this.#client = undefined;
  }
}

/**
 * An error listener that does nothing. Without one a connection's error would end the process, and its next statement
 * fails anyway.
 */
export function ignore(): void {}
