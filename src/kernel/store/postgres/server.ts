import { setTimeout as sleep } from "node:timers/promises";
import type { Operation } from "../../state/operation.ts";
import { DATABASE_NOW, type DatabaseClock } from "./clock.ts";
import { Fault, type Pool, perform, type Queryable, Statements } from "./connection.ts";
import { explained } from "./faults.ts";

/** How long a database that was reached before may stay away. A managed fail-over can take two minutes. */
const RECONNECT_FOR_MS = 180_000;
const CLOCK_CHECK_MS = 1000;

/** The way to one PostgreSQL database, through restarts and broken connections. */
export class Server {
  readonly pool: Pool;
  readonly statements: Statements;
  readonly clock: DatabaseClock;
  /** From then on nothing is tried again. */
  isClosing = false;
  readonly #url: string | undefined;
  #clockCheckedAt = 0;
  /** When the failures began that no success has followed, and when the last one came. */
  #outage: { since: number; seenAt: number } | undefined;

  constructor(pool: Pool, { prefix, clock, url }: { prefix: string; clock: DatabaseClock; url?: string }) {
    this.pool = pool;
    this.statements = new Statements(prefix);
    this.clock = clock;
    this.#url = url;
  }

  /** Each statement stands alone, and may be run again. */
  read<Result>(operation: Operation<Result>): Promise<Result> {
    return perform(operation, (statement) => this.withReconnect(() => this.statements.run(this.pool, statement)));
  }

  /** Tries again for as long as the fault is an outage that may pass. */
  async withReconnect<Result>(attempt: () => Promise<Result>): Promise<Result> {
    const askedAt = Date.now();
    for (let delay = 10; ; delay = Math.min(delay * 2, 500)) {
      try {
        const result = await attempt();
        this.#outage = undefined;
        return result;
      } catch (error) {
        if (!(error instanceof Fault && error.isOutage) || this.isClosing) throw error;
        if (Date.now() - Math.min(askedAt, this.#awaySince()) > RECONNECT_FOR_MS) throw error;
      }
      await sleep(delay);
    }
  }

  /** All callers share one reconnect deadline, or the statements by which a process gives up would each wait as long again. */
  #awaySince(): number {
    const seenAt = Date.now();
    const since = this.#outage && seenAt - this.#outage.seenAt < RECONNECT_FOR_MS ? this.#outage.since : seenAt;
    this.#outage = { since, seenAt };
    return since;
  }

  /** Commits keep the clock right, and this does for a process that only reads. */
  async checkClock(on: Queryable = this.pool): Promise<void> {
    const askedAt = Date.now();
    if (Math.abs(askedAt - this.#clockCheckedAt) < CLOCK_CHECK_MS && !this.clock.isInDoubt) return;
    this.#clockCheckedAt = askedAt;
    const observe = this.clock.ask();
    const [row] = await this.statements.run<{ now: number }>(on, { sql: `SELECT ${DATABASE_NOW} AS now`, values: [] });
    observe(row?.now as number);
  }

  explain(error: unknown): never {
    throw explained(error, this.#url);
  }
}
