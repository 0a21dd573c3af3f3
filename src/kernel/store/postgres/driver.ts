import { randomUUID } from "node:crypto";
import { type Operation, query, type Statement } from "../../state/operation.ts";
import { selectRuns } from "../../state/reads.ts";
import type { Run } from "../../state/run.ts";
import { type Change, Transaction, type Write } from "../../state/transaction.ts";
import { applyAll, applyOne, type Committed, DatabaseError, type Driver, type HostWork } from "../driver.ts";
import { type Dialect, MIGRATIONS, type Migration, migrate, missingMigrations } from "../migrations.ts";
import { DatabaseClock } from "./clock.ts";
import { Connection, Fault, ignore, type Pool, perform, Statements, throughOutage } from "./connection.ts";
import { listen } from "./listener.ts";
import { DATABASE_NOW, isSave, type Receipt, save, settle } from "./save.ts";

export interface PostgresOptions {
  prefix: string;
  /** Runs that this owner holds are remembered, so that a step needs no read. */
  owner: string;
  migrations?: Migration[];
}

const DIALECT: Dialect = { int: "BIGINT", key: 'TEXT COLLATE "C"', table: "", clustered: "" };

const BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED";

// A process that freezes must not keep its locks, and a deadlock should cost less than the server's own second.
const BEGIN_BRIEF = `${BEGIN}; SET LOCAL idle_in_transaction_session_timeout = '5s'; SET LOCAL lock_timeout = '250ms'`;

const RECEIPT_LIFE_MS = 7 * 86_400_000;
const CLOCK_CHECK_MS = 1000;

/** The null that `save` writes into a run which another process made first, or a collision of their first events. */
const MADE_FIRST = /^(23502|23505)$/;

/**
 * Reads without locks and saves with one statement, which fails if a run was written meanwhile. Only then does it lock
 * the runs and try again. So a step costs one round trip, and a run that many write cannot starve any of them.
 */
export class PostgresDriver implements Driver {
  readonly clock = new DatabaseClock();
  readonly pollMs = 250;
  readonly isShared = true;
  readonly #url: string | undefined;
  readonly #options: PostgresOptions;
  readonly #statements: Statements;
  readonly #ready: Promise<Pool>;
  readonly #remembered = new Map<string, Run>();
  readonly #receipt: Receipt = { writer: randomUUID(), number: 0 };
  #ownPool: { end(): Promise<void> } | undefined;
  #stopListening: Promise<() => Promise<void>> | undefined;
  #clockCheckedAt = 0;
  #closed = false;

  /** A pool stays the host's: it is neither configured nor ended. */
  constructor(database: string | Pool, options: PostgresOptions) {
    this.#url = typeof database === "string" ? database : undefined;
    this.#options = options;
    this.#statements = new Statements(options.prefix);
    this.#ready = this.#open(database).catch((error) => this.#explain(error));
    this.#ready.catch(ignore);
  }

  async read<Result>(operation: Operation<Result>): Promise<Result> {
    const pool = await this.#ready;
    if (Math.abs(Date.now() - this.#clockCheckedAt) > CLOCK_CHECK_MS) this.#checkClock(pool).catch(ignore);
    const run = (statement: Statement): Promise<unknown[]> =>
      this.#patiently(() => this.#statements.run(pool, statement));
    return perform(operation, run).catch((error) => this.#explain(error));
  }

  async transact(writes: Write<unknown>[]): Promise<Committed> {
    const pool = await this.#ready;
    const contested = new Set<string>();
    return this.#patiently(async () => {
      for (;;) {
        const committed = await this.#try(pool, writes, contested);
        if (committed) return committed;
      }
    }).catch((error) => this.#explain(error));
  }

  async transactWith(work: HostWork): Promise<Committed> {
    const connection = new Connection(await this.#ready, this.#statements);
    let broken = false;
    try {
      await connection.begin(BEGIN);
      const write = await work(connection.client);
      const tx = new Transaction(this.clock.now());
      // The host's work cannot be done again, so the runs are locked as they are read.
      const locking = ({ sql, values }: Statement): Promise<unknown[]> =>
        connection.run({ sql: `${sql} FOR UPDATE`, values });
      const committed = await perform(applyOne(tx, write), locking);
      // Its own writer, because it runs beside the others. Whether it landed is told by the step's record.
      const receipt = { writer: randomUUID(), number: 0 };
      await perform(save(tx, committed.changes, receipt), (statement) => connection.run(statement));
      await connection.run({ sql: "DELETE FROM pawl_receipts WHERE writer = $1", values: [receipt.writer] });
      await connection.commit();
      for (const { run } of committed.changes) this.#remembered.delete(run.id);
      return committed;
    } catch (error) {
      broken = error instanceof Fault && error.isOutage;
      return this.#explain(error);
    } finally {
      await connection.end({ broken });
    }
  }

  listen(hint: (topic: string) => void): void {
    const hear = (payload: string): void => {
      const [writer, ...topics] = JSON.parse(payload) as string[];
      if (writer !== this.#receipt.writer) topics.forEach(hint);
    };
    this.#stopListening = this.#ready.then((pool) => listen(pool, `${this.#options.prefix}hints`, hear));
    this.#stopListening.catch(ignore);
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#stopListening?.then((stop) => stop(), ignore);
    const forget = "DELETE FROM pawl_receipts WHERE writer = $1 OR at < $2";
    if (this.#receipt.number > 0)
      await this.read(query(forget, this.#receipt.writer, this.clock.now() - RECEIPT_LIFE_MS)).catch(ignore);
    await this.#ready.catch(ignore);
    await this.#ownPool?.end();
  }

  async #open(database: string | Pool): Promise<Pool> {
    const pool = typeof database === "string" ? await this.#makePool(database) : database;
    const { migrations = MIGRATIONS } = this.#options;
    const connection = new Connection(pool, this.#statements);
    const run = (statement: Statement): Promise<unknown[]> => connection.run(statement);
    await this.#checkClock(pool);
    const isKnown = (await run({ sql: "SELECT WHERE to_regclass('pawl_migrations') IS NOT NULL", values: [] })).length;
    if (isKnown && (await perform(missingMigrations(migrations), run)).length === 0) return pool;
    try {
      await connection.begin(`${BEGIN}; SELECT pg_advisory_xact_lock(hashtext('pawl_migrations'))`);
      await perform(migrate(migrations, DIALECT), run);
      await connection.commit();
    } finally {
      await connection.end({ broken: true });
    }
    return pool;
  }

  async #makePool(connectionString: string): Promise<Pool> {
    const { default: pg } = await import("pg");
    const pool = new pg.Pool({
      connectionString,
      allowExitOnIdle: true,
      keepAlive: true,
      connectionTimeoutMillis: 10_000,
    });
    this.#ownPool = pool.on("error", ignore);
    return pool;
  }

  async #checkClock(pool: Pool): Promise<void> {
    const askedAt = Date.now();
    this.#clockCheckedAt = askedAt;
    const [row] = await this.#statements.run<{ now: number }>(pool, {
      sql: `SELECT ${DATABASE_NOW} AS now`,
      values: [],
    });
    this.clock.observe(row?.now as number, askedAt);
  }

  /** Undefined when another process got there first. The runs in question are then added to `contested`. */
  async #try(pool: Pool, writes: Write<unknown>[], contested: Set<string>): Promise<Committed | undefined> {
    const connection = new Connection(pool, this.#statements);
    const run = async (statement: Statement): Promise<unknown[]> => {
      if (!standsAlone(statement.sql)) await connection.begin(BEGIN_BRIEF);
      return connection.run(statement);
    };
    const receipt = this.#receipt;
    let committed: Committed | undefined;
    let broken = false;
    try {
      if (contested.size > 0)
        await perform(selectRuns("WHERE id = ANY($1) ORDER BY id FOR UPDATE", [...contested]), run);
      const tx = new Transaction(this.clock.now(), this.#remembered);
      const made = await perform(applyAll(tx, writes), run);
      if (made.changes.length === 0 && tx.blobs.size === 0 && !connection.client) return made;
      for (const { run } of made.changes) this.#remembered.delete(run.id);
      committed = made;
      receipt.number += 2;
      const askedAt = Date.now();
      const now = await perform(save(tx, made.changes, receipt), run);
      if (now !== undefined) {
        await connection.commit();
        this.clock.observe(now, askedAt);
        return this.#remember(made);
      }
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      broken = error.isOutage;
      if (
        !broken &&
        !error.isConflict &&
        !(committed && MADE_FIRST.test(error.state ?? "") && isNews(committed, contested))
      )
        throw error;
      if (broken) {
        await connection.end({ broken });
        if (committed && (await this.#hasLanded(pool))) return committed;
        throw error;
      }
    } finally {
      await connection.end({ broken });
    }
    for (const { run } of committed?.changes ?? []) contested.add(run.id);
    return undefined;
  }

  #hasLanded(pool: Pool): Promise<boolean> {
    return this.#patiently(() =>
      perform(settle(this.#receipt), (statement) => this.#statements.run(pool, statement)),
    ).catch((error) => this.#explain(error));
  }

  #remember(committed: Committed): Committed {
    for (const { run } of committed.changes) if (run.owner === this.#options.owner) this.#remembered.set(run.id, run);
    return committed;
  }

  #patiently<Result>(attempt: () => Promise<Result>): Promise<Result> {
    return throughOutage(attempt, () => this.#closed);
  }

  #explain(error: unknown): never {
    if (!(error instanceof Fault)) throw error;
    // The rest of the URL may hold a password.
    const where = this.#url && URL.canParse(this.#url) ? new URL(this.#url) : undefined;
    const hint = "Check that the server is running and that the URL is right. Work that was already recorded is kept.";
    throw new DatabaseError(where ? `at ${where.host}${where.pathname}` : "that was given", error.cause, hint);
  }
}

/** Whether a statement needs no transaction around it. */
function standsAlone(sql: string): boolean {
  return isSave(sql) || (/^(SELECT|WITH)/.test(sql) && !sql.includes("FOR UPDATE"));
}

/** A constraint that fails again once the runs are locked is a fault, and no race. */
function isNews({ changes }: { changes: Change[] }, contested: Set<string>): boolean {
  return changes.some(({ run }) => !contested.has(run.id));
}
