import type { Clock } from "../../base/clock.ts";
import { messageOf, PawlError } from "../../base/errors.ts";
import { openSqlite, type SqliteDatabase } from "../../base/sqlite.ts";
import type { Operation, Statement } from "../state/operation.ts";
import { MIGRATIONS, migrate, missingMigrations } from "./migrations.ts";
import type { Driver, Write } from "./store.ts";

class DatabaseError extends PawlError {
  constructor(path: string, cause: unknown) {
    super("STORE_FAILED", `The database ${path} cannot be used: ${messageOf(cause)}`, {
      hint: "Check the disk's free space and the file's permissions. Work that was already recorded is kept.",
      cause,
    });
  }
}

/** Runs each transaction synchronously from start to end, so that no other statement can slip inside it. */
export class SqliteDriver implements Driver {
  readonly #path: string;
  readonly #clock: Clock;
  readonly #database: SqliteDatabase;
  readonly #prepared = new Map<string, ReturnType<SqliteDatabase["prepare"]>>();

  constructor(path: string, clock: Clock, migrations = MIGRATIONS) {
    this.#path = path;
    this.#clock = clock;
    try {
      this.#database = openSqlite(path);
    } catch (error) {
      throw new DatabaseError(path, error);
    }
    try {
      if (this.#perform(missingMigrations(migrations)).length > 0)
        this.#inTransaction(() => this.#perform(migrate(migrations)));
    } catch (error) {
      this.#database.close();
      throw error;
    }
  }

  async read<Result>(operation: Operation<Result>): Promise<Result> {
    return this.#perform(operation);
  }

  async transact(writes: Write<unknown>[]): Promise<PromiseSettledResult<unknown>[]> {
    return this.#inTransaction(() => {
      const now = this.#clock.now();
      return writes.map((write): PromiseSettledResult<unknown> => {
        try {
          return { status: "fulfilled", value: this.#perform(write(now)) };
        } catch (reason) {
          if (reason instanceof DatabaseError) throw reason;
          return { status: "rejected", reason };
        }
      });
    });
  }

  async close(): Promise<void> {
    this.#database.close();
  }

  #inTransaction<Result>(body: () => Result): Result {
    this.#execute({ sql: "BEGIN IMMEDIATE", values: [] });
    try {
      const result = body();
      this.#execute({ sql: "COMMIT", values: [] });
      return result;
    } finally {
      if (this.#database.isTransaction) this.#database.exec("ROLLBACK");
    }
  }

  #perform<Result>(operation: Operation<Result>): Result {
    let next = operation.next([]);
    while (!next.done) next = operation.next(this.#execute(next.value));
    return next.value;
  }

  #execute({ sql, values }: Statement): unknown[] {
    try {
      let statement = this.#prepared.get(sql);
      if (!statement) {
        statement = this.#database.prepare(sql);
        this.#prepared.set(sql, statement);
      }
      return statement.all(...values);
    } catch (error) {
      throw new DatabaseError(this.#path, error);
    }
  }
}
