import type { Operation, Statement } from "../../state/operation.ts";
import type { Write } from "../../state/transaction.ts";
import { type ApplicationWork, type Committed, type Driver, noTablesError } from "../driver.ts";
import { type Dialect, MIGRATIONS, type Migration, migrate, missingMigrations } from "../migrations.ts";
import { createWithin } from "./application-transaction.ts";
import { DatabaseClock } from "./clock.ts";
import { BEGIN, Connection, ignore, type Pool, PostgresError, perform } from "./connection.ts";
import { explained } from "./errors.ts";
import { listen } from "./listener.ts";
import { connectPool } from "./pool.ts";
import { Server } from "./server.ts";
import { Writer } from "./writer.ts";

export interface PostgresOptions {
  prefix: string;
  /** The name under which this process claims runs. */
  owner: string;
  /** See `KernelOptions`. */
  mustExist?: boolean;
  migrations?: Migration[];
}

const DIALECT: Dialect = { int: "BIGINT", key: 'TEXT COLLATE "C"', table: "", clustered: "" };

/** The driver for PostgreSQL. It connects in the background, and every call waits for that. */
export class PostgresDriver implements Driver {
  readonly clock = new DatabaseClock();
  readonly pollMs = 250;
  readonly isShared = true;
  readonly #prefix: string;
  readonly #opened: Promise<{ server: Server; writer: Writer }>;
  #ownPool: (Pool & { end(): Promise<void> }) | undefined;
  #listening: Promise<() => Promise<void>> | undefined;

  /** A pool that is passed in belongs to the application, so the driver neither configures nor ends it. */
  constructor(database: string | Pool, options: PostgresOptions) {
    this.#prefix = options.prefix;
    this.#opened = this.#open(database, options);
    this.#opened.catch(ignore);
  }

  async read<Result>(operation: Operation<Result>): Promise<Result> {
    const { server } = await this.#opened;
    server.checkClock().catch(ignore);
    return server.read(operation).catch((error) => server.explain(error));
  }

  async transact(writes: Write<unknown>[]): Promise<Committed> {
    const { server, writer } = await this.#opened;
    return writer.transact(writes).catch((error) => server.explain(error));
  }

  async transactWith(work: ApplicationWork): Promise<Committed> {
    const { server, writer } = await this.#opened;
    return writer.transactWith(work).catch((error) => server.explain(error));
  }

  async createWithin(connection: unknown, write: Write<void>): Promise<Iterable<string>> {
    await createWithin((await this.#opened).server, connection, write);
    return [];
  }

  listen(hint: (topic: string) => void): void {
    this.#listening = this.#opened.then(({ server, writer }) =>
      listen(server, `${this.#prefix}hints`, (payload) => {
        const [sender, ...topics] = JSON.parse(payload) as string[];
        if (sender !== writer.id) topics.forEach(hint);
      }),
    );
    this.#listening.catch(ignore);
  }

  async close(): Promise<void> {
    const opened = await this.#opened.catch(ignore);
    if (opened) opened.server.isClosing = true;
    await this.#listening?.then((stop) => stop(), ignore);
    await opened?.writer.close();
    await this.#ownPool?.end();
  }

  async #open(database: string | Pool, options: PostgresOptions): Promise<{ server: Server; writer: Writer }> {
    const { prefix, owner } = options;
    const url = typeof database === "string" ? database : undefined;
    try {
      if (url) this.#ownPool = await connectPool(url);
      const server = new Server(this.#ownPool ?? (database as Pool), { prefix, clock: this.clock, url });
      await upgrade(server, options);
      return { server, writer: new Writer(server, owner) };
    } catch (error) {
      throw explained(error, url);
    }
  }
}

/** Checks whether Pawl's tables exist, and whether a pooler is in between. A pooler announces a made-up process id. */
async function inspect({ pool, statements }: Server): Promise<{ isKnown: boolean; isPooled: boolean }> {
  const client = await pool.connect().catch((error) => Promise.reject(new PostgresError(error)));
  const sql = "SELECT to_regclass('pawl_migrations') AS known, pg_backend_pid() AS pid";
  client.on("error", ignore);
  try {
    const [row] = await statements.run<{ known: string | null; pid: number }>(client, { sql, values: [] });
    return { isKnown: row?.known !== null, isPooled: row?.pid !== client.processID };
  } finally {
    client.off("error", ignore);
    client.release();
  }
}

/**
 * Migrates the database. It does not wait for an unreachable server, since on a first connection the URL is more likely
 * wrong.
 */
async function upgrade(server: Server, { prefix, mustExist, migrations = MIGRATIONS }: PostgresOptions): Promise<void> {
  const connection = new Connection(server);
  const run = (statement: Statement): Promise<unknown[]> => connection.run(statement);
  await server.checkClock();
  const { isKnown, isPooled } = await inspect(server);
  server.statements.isPooled = isPooled;
  if (!isKnown && mustExist) throw noTablesError("that the URL names", prefix);
  if (isKnown && (await perform(missingMigrations(migrations), run)).length === 0) return;
  try {
    await connection.begin(`${BEGIN}; SELECT pg_advisory_xact_lock(hashtext('pawl_migrations'))`);
    await perform(migrate(migrations, DIALECT), run);
    await connection.commit();
  } finally {
    await connection.end();
  }
}
