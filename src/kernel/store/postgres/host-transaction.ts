import type { Statement } from "../../state/operation.ts";
import { Transaction, type Write } from "../../state/transaction.ts";
import { applyOne, noHostTransaction } from "../driver.ts";
import { Fault, perform, type Queryable } from "./connection.ts";
import { save } from "./save.ts";
import type { Server } from "./server.ts";

/** Stores a new run through a client on which the host has begun a transaction. It is neither ended nor tried again here. */
export async function createWithin(server: Server, connection: unknown, write: Write<void>): Promise<void> {
  const client = checkClient(connection);
  // The host's client may be behind a pooler though Pawl's is not.
  const run = (statement: Statement): Promise<unknown[]> =>
    server.statements.run(client, statement, { prepare: false });
  try {
    // The host may hold the last connection of its pool, so the clock is checked on its own.
    if (server.clock.isInDoubt) await server.checkClock(client);
    const tx = new Transaction(server.clock.now());
    // A blob may be shared, and the lock on it would hold up other runs until the host commits.
    tx.inlinesValues = true;
    const { changes } = await perform(applyOne(tx, write), run);
    // With no sender's id, this process hears the notification too, which PostgreSQL sends when the host commits.
    if (changes.length > 0) await perform(save(tx, changes, { id: "", onlyIfNew: true }), run);
  } catch (error) {
    // The host needs the server's own error, to tell whether to try its transaction again.
    throw error instanceof Fault ? error.cause : error;
  }
}

function checkClient(connection: unknown): Queryable {
  const { query, totalCount, getTransactionStatus } = Object(connection);
  const isClient = typeof query === "function" && totalCount === undefined;
  // Older versions of `pg` cannot tell whether a transaction is open.
  if (isClient && getTransactionStatus?.call(connection) !== "I") return connection as Queryable;
  throw noHostTransaction("a client of pg, and not its pool,");
}
