import { dirname } from "node:path";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { Clock } from "../../../base/clock.ts";
import { messageOf } from "../../../base/errors.ts";
import { statOf } from "../../../base/files.ts";
import { openSqlite, runDatabases, type SqliteDatabase, whenUnlocked } from "../../../base/sqlite.ts";
import { NonRetryableError } from "../../state/errors.ts";
import type { Operation, Statement, Value } from "../../state/operation.ts";
import type { Run } from "../../state/run.ts";
import { Transaction, type Write } from "../../state/transaction.ts";
import {
  type ApplicationWork,
  applyAll,
  applyOne,
  type Committed,
  type Driver,
  endedByApplicationError,
  noTablesError,
  noTransactionError,
  SAVEPOINT,
  withPrefix,
} from "../driver.ts";
import { type Dialect, MIGRATIONS, type Migration, migrate, missingMigrations } from "../migrations.ts";
import { RunCache } from "../run-cache.ts";
import { noFileError, noFolderError, sqliteFailure } from "./errors.ts";
import { SqliteListener } from "./listener.ts";
import { save } from "./save.ts";

export interface SqliteOptions {
  prefix: string;
  clock: Clock;
  /** The name under which this process claims runs. */
  owner?: string;
  /** See `KernelOptions`. */
  mustExist?: boolean;
  migrations?: Migration[];
}

const DIALECT: Dialect = { int: "INTEGER", key: "TEXT", table: "STRICT", clustered: "STRICT, WITHOUT ROWID" };

/** How long Pawl waits for the application's transaction to end before it begins its own. */
const APPLICATION_TIMEOUT_MS = 30_000;

/**
 * The driver for SQLite. It runs each transaction synchronously, so no statement from the application can get inside
 * it.
 */
export class SqliteDriver implements Driver {
  readonly clock: Clock;
  readonly pollMs = 100;
  readonly isShared = false;
  readonly #path: string | undefined;
  readonly #prefix: string;
  readonly #mustExist: boolean;
  readonly #cache: RunCache;
  readonly #database: SqliteDatabase;
  readonly #prepared = new Map<string, (values: Value[]) => unknown[]>();
  #listener: SqliteListener | undefined;

  /** A handle that is passed in belongs to the application, so the driver neither configures nor closes it. */
  constructor(database: string | SqliteDatabase, options: SqliteOptions) {
    const { prefix, clock, owner, mustExist = false, migrations = MIGRATIONS } = options;
    this.clock = clock;
    this.#prefix = prefix;
    this.#mustExist = mustExist;
    this.#cache = new RunCache(owner);
    this.#path = typeof database === "string" ? database : undefined;
    if (mustExist && this.#path !== undefined && !statOf(this.#path)?.isFile()) throw noFileError(this.#path);
    try {
      this.#database = typeof database === "string" ? openSqlite(database, { keepsJournalMode: mustExist }) : database;
    } catch (error) {
      throw this.#path !== undefined && !statOf(dirname(this.#path)) ? noFolderError(this.#path) : this.#failure(error);
    }
    try {
      this.#upgrade(migrations);
      const [{ file }] = this.#run("PRAGMA database_list") as [{ file: string }];
      if (file !== "") runDatabases().add(file);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  async read<Result>(operation: Operation<Result>): Promise<Result> {
    return this.#perform(operation);
  }

  transact(writes: Write<unknown>[]): Promise<Committed> {
    const attempt = (cached?: Map<string, Run>): Committed | undefined =>
      this.#inTransaction(() => this.#save((tx) => applyAll(tx, writes), cached));
    // The second try reads every run under the lock, so it cannot be stale.
    return this.#whenFree(() => attempt(this.#cache.runs) ?? (attempt() as Committed));
  }

  async transactWith(work: ApplicationWork): Promise<Committed> {
    // The transaction gets its own turn of the event loop. Otherwise microtasks from other code would run inside it,
    // and be rolled back with it.
    await nextTurn();
    return this.#whenFree(async () => {
      this.#run("BEGIN IMMEDIATE");
      try {
        this.#run(SAVEPOINT.set);
        const write = await withinThisTurn(work(this.#database)).catch((error) => {
          this.#endWork(SAVEPOINT.undo, error);
          throw error;
        });
        this.#endWork(SAVEPOINT.keep);
        return this.#save((tx) => applyOne(tx, write)) as Committed;
      } finally {
        this.#rollBack();
      }
    });
  }

  async createWithin(connection: unknown, write: Write<void>): Promise<Iterable<string>> {
    if (connection !== this.#database || !this.#isInTransaction)
      throw noTransactionError("the handle that was given to open(),");
    const tx = new Transaction(this.clock.now());
    const { changes } = this.#perform(applyOne(tx, write));
    // The application may catch an error from here and commit, so a savepoint keeps it from committing half a run.
    this.#run("SAVEPOINT new_run");
    try {
      this.#perform(save(tx, changes));
    } catch (error) {
      if (this.#isInTransaction) this.#run("ROLLBACK TO new_run");
      throw error;
    } finally {
      if (this.#isInTransaction) this.#run("RELEASE new_run");
    }
    // A worker that is notified now cannot claim the run early, since its write waits for the application's
    // transaction.
    return tx.topics;
  }

  listen(hint: (topic?: string) => void): void {
    const version = (): number => (this.#run("PRAGMA data_version")[0] as { data_version: number }).data_version;
    this.#listener = new SqliteListener(version, hint, this.pollMs);
  }

  async close(): Promise<void> {
    this.#listener?.stop();
    if (this.#path !== undefined) this.#database.close();
  }

  #upgrade(migrations: Migration[]): void {
    const isKnown = this.#run("SELECT 1 FROM sqlite_master WHERE name = 'pawl_migrations'").length > 0;
    if (!isKnown && this.#mustExist) throw noTablesError(this.#name, this.#prefix);
    if (isKnown && this.#perform(missingMigrations(migrations)).length === 0) return;
    this.#inTransaction(() => {
      this.#perform(migrate(migrations, DIALECT));
      this.#run("COMMIT");
    });
  }

  get #isInTransaction(): boolean {
    return Boolean(this.#database.isTransaction ?? this.#database.inTransaction);
  }

  /**
   * Waits for the application's transaction to end, since its rollback would lose any step result written inside it.
   */
  async #whenFree<Result>(begin: () => Result | Promise<Result>): Promise<Result> {
    for (const giveUpAt = Date.now() + APPLICATION_TIMEOUT_MS; this.#isInTransaction && Date.now() < giveUpAt; ) {
      await sleep(1);
    }
    return begin();
  }

  /** Runs the body in a transaction, and rolls back unless the body commits. */
  #inTransaction<Result>(body: () => Result): Result {
    this.#run("BEGIN IMMEDIATE");
    try {
      return body();
    } finally {
      this.#rollBack();
    }
  }

  #endWork(sql: string, thrown?: unknown): void {
    try {
      this.#run(sql);
    } catch (error) {
      throw /no such savepoint/.test(messageOf(error)) ? endedByApplicationError(thrown) : error;
    }
  }

  #rollBack(): void {
    if (this.#isInTransaction) this.#run("ROLLBACK");
  }

  /** Applies the writes and commits. If a cached run was stale, it evicts that run and returns undefined. */
  #save(apply: (tx: Transaction) => Operation<Committed>, cached?: Map<string, Run>): Committed | undefined {
    const tx = new Transaction(this.clock.now(), cached);
    const committed = this.#perform(apply(tx));
    this.#cache.forget(committed.changes);
    if (!this.#perform(save(tx, committed.changes))) return undefined;
    this.#run("COMMIT");
    this.#cache.keep(committed.changes);
    if (committed.changes.length > 0) this.#listener?.committed();
    return committed;
  }

  #perform<Result>(operation: Operation<Result>): Result {
    let next = operation.next([]);
    while (!next.done) next = operation.next(this.#execute(next.value));
    return next.value;
  }

  #run(sql: string, ...values: Value[]): unknown[] {
    return this.#execute({ sql, values });
  }

  #execute({ sql, values }: Statement): unknown[] {
    try {
      // The application's handle may have no busy timeout.
      return whenUnlocked(() => (this.#prepared.get(sql) ?? this.#prepare(sql))(values));
    } catch (error) {
      throw this.#failure(error);
    }
  }

  #prepare(sql: string): (values: Value[]) => unknown[] {
    const run = prepare(this.#database, withPrefix(sql, this.#prefix));
    this.#prepared.set(sql, run);
    return run;
  }

  #failure(cause: unknown): Error {
    return sqliteFailure(this.#name, cause, this.#mustExist);
  }

  get #name(): string {
    return this.#path ?? "that was given";
  }
}

type Cell = Exclude<Value, string[]>;

/** SQLite gathers the rows of `RETURNING` in a temporary table, which is wasted when only their count is needed. */
const ONLY_COUNTS = / RETURNING 1$/;

function toCell(value: Value): Cell {
  return Array.isArray(value) ? JSON.stringify(value) : value;
}

/**
 * Translates and prepares a statement. It uses only `?` placeholders, and `run` if there are no rows, which every
 * SQLite library supports.
 */
function prepare(database: SqliteDatabase, sql: string): (values: Value[]) => unknown[] {
  const order: number[] = [];
  const text = sql
    .replaceAll(/= ANY\((\$\d+)\)/g, "IN (SELECT value FROM json_each($1))")
    .replace("json_array_elements(", "json_each(")
    // With a bare parameter as its limit, SQLite would plan the statement again each time it is bound.
    .replace(/LIMIT \$\d+/, "$& + 0")
    .replace(/ FOR UPDATE( SKIP LOCKED)?$/, "")
    .replace(ONLY_COUNTS, "")
    .replaceAll(/\$(\d+)/g, (_mark, number) => (order.push(Number(number) - 1) ? "?" : ""));
  const statement = database.prepare(text);
  // The application may have configured its handle to return BigInts.
  statement.setReadBigInts?.(false);
  statement.safeIntegers?.(false);
  const givesRows = /^(SELECT|WITH|PRAGMA)| RETURNING /.test(text);
  const counts = ONLY_COUNTS.test(sql);
  const takesValuesAsGiven = order.every((index, place) => index === place) && !text.includes("json_each");
  return (values) => {
    const isReady = takesValuesAsGiven && values.length === order.length;
    const cells = (isReady ? values : order.map((index) => toCell(values[index] as Value))) as Cell[];
    if (givesRows) return statement.all(...cells);
    const result = statement.run(...cells);
    return counts ? Array(Number((result as { changes: number | bigint }).changes)).fill({}) : [];
  };
}

/**
 * Rejects unless the work settles through microtasks alone. A tick that a microtask requests runs after every other
 * microtask, and before any timer or I/O.
 */
function withinThisTurn<Result>(work: Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    const late = (): void =>
      reject(
        new NonRetryableError("A transaction on SQLite cannot wait for a timer or for I/O", {
          code: "TRANSACTION_INVALID",
          hint: "Do that work in a step of its own, and keep only statements in the transaction.",
        }),
      );
    work.then(resolve, reject);
    queueMicrotask(() => process.nextTick(late));
  });
}
