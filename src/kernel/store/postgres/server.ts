import { setTimeout as sleep } from "node:timers/promises";
import type { Operation } from "../../state/operation.ts";
import { DATABASE_NOW, type DatabaseClock } from "./clock.ts";
import { type Pool, PostgresError, perform, type Queryable, Statements } from "./connection.ts";
import { explained } from "./errors.ts";

/** How long to keep reconnecting to a database that was reached before. A managed failover can take two minutes. */
const RECONNECT_FOR_MS = 180_000;
const CLOCK_CHECK_MS = 1000;

/** Gives access to one PostgreSQL database, reconnecting after restarts and broken connections. */
export class Server {
  readonly pool: Pool;
  readonly statements: Statements;
  readonly clock: DatabaseClock;
  /** Once this is true, nothing is retried. */
  isClosing = false;
  readonly #url: string | undefined;
  #clockCheckedAt = 0;
  /** When the current outage began, and when its latest failure was seen. */
  #outage: { since: number; seenAt: number } | undefined;

  constructor(pool: Pool, { prefix, clock, url }: { prefix: string; clock: DatabaseClock; url?: string }) {
    this.pool = pool;
    this.statements = new Statements(prefix);
    this.clock = clock;
    this.#url = url;
  }

  /** Runs an operation without a transaction. Each of its statements may be retried. */
  read<Result>(operation: Operation<Result>): Promise<Result> {
    return perform(operation, (statement) => this.withReconnect(() => this.statements.run(this.pool, statement)));
  }

  /** Retries through an outage, until the reconnect deadline. */
  async withReconnect<Result>(attempt: () => Promise<Result>): Promise<Result> {
    const askedAt = Date.now();
    for (let delay = 10; ; delay = Math.min(delay * 2, 500)) {
      try {
        const result = await attempt();
        this.#outage = undefined;
        return result;
      } catch (error) {
        if (!(error instanceof PostgresError && error.isOutage) || this.isClosing) throw error;
        if (Date.now() - Math.min(askedAt, this.#outageStart()) > RECONNECT_FOR_MS) throw error;
      }
      await sleep(delay);
    }
  }

  /**
   * Returns when the outage began. All callers share one reconnect deadline, or each cleanup statement would wait as
   * long again.
   */
  #outageStart(): number {
    const seenAt = Date.now();
    const since = this.#outage && seenAt - this.#outage.seenAt < RECONNECT_FOR_MS ? this.#outage.since : seenAt;
    this.#outage = { since, seenAt };
    return since;
  }

  /** Synchronizes the clock. Commits do that too, so this is for a process that only reads. */
  async checkClock(on: Queryable = this.pool): Promise<void> {
    const askedAt = Date.now();
    if (Math.abs(askedAt - this.#clockCheckedAt) < CLOCK_CHECK_MS && !this.clock.isInDoubt) return;
    this.#clockCheckedAt = askedAt;
    const observe = this.clock.startSample();
    const [row] = await this.statements.run<{ now: number }>(on, { sql: `SELECT ${DATABASE_NOW} AS now`, values: [] });
    observe(row?.now as number);
  }

  explain(error: unknown): never {
    throw explained(error, this.#url);
  }
}
