import type { Statement } from "../../state/operation.ts";
import { Transaction, type Write } from "../../state/transaction.ts";
import { applyOne, noTransactionError } from "../driver.ts";
import { PostgresError, perform, type Queryable } from "./connection.ts";
import { save } from "./save.ts";
import type { Server } from "./server.ts";

/**
 * Stores a new run through a client on which the application has begun a transaction. It never ends or retries that
 * transaction.
 */
export async function createWithin(server: Server, connection: unknown, write: Write<void>): Promise<void> {
  const client = checkClient(connection);
  // The application's client may be behind a pooler even if Pawl's is not.
  const run = (statement: Statement): Promise<unknown[]> =>
    server.statements.run(client, statement, { prepare: false });
  try {
    // The application may hold the last connection of its pool, so the clock is checked through that connection.
    if (server.clock.isInDoubt) await server.checkClock(client);
    const tx = new Transaction(server.clock.now());
    // A blob may be shared, and the lock on it would hold up other runs until the application commits.
    tx.inlinesValues = true;
    const { changes } = await perform(applyOne(tx, write), run);
    // The sender's id is empty so that this process also acts on the notification, which is sent when the application
    // commits.
    if (changes.length > 0) await perform(save(tx, changes, { id: "", onlyIfNew: true }), run);
  } catch (error) {
    // The application needs the server's own error to decide whether to retry its transaction.
    throw error instanceof PostgresError ? error.cause : error;
  }
}

function checkClient(connection: unknown): Queryable {
  const { query, totalCount, getTransactionStatus } = Object(connection);
  const isClient = typeof query === "function" && totalCount === undefined;
  // Older versions of `pg` cannot tell whether a transaction is open.
  if (isClient && getTransactionStatus?.call(connection) !== "I") return connection as Queryable;
  throw noTransactionError("a client of pg, and not its pool,");
}
