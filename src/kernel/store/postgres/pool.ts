import type { Pool as PgPool } from "pg";
import { PawlError } from "../../../base/errors.ts";
import { ignore, PostgresError } from "./connection.ts";
import { splitTlsParameters, tlsChoices } from "./tls.ts";

const SETTINGS = { allowExitOnIdle: true, keepAlive: true, connectionTimeoutMillis: 10_000 };

/**
 * Makes a pool for a URL, using TLS as its `sslmode` and the server allow. It throws a `PostgresError` if it cannot
 * connect.
 */
export async function connectPool(url: string): Promise<PgPool> {
  const { default: pg } = await import("pg");
  const { rest: connectionString, parameters } = splitTlsParameters(url);
  const enableChannelBinding = parameters.channel_binding !== "disable";
  const { host } = parsed(() => new pg.Client({ connectionString, ssl: true }));
  let failure: PostgresError | undefined;
  for (const ssl of tlsChoices(parameters, host)) {
    const pool = new pg.Pool({ connectionString, ssl, enableChannelBinding, ...SETTINGS }).on("error", ignore);
    try {
      (await pool.connect()).release();
      return pool;
    } catch (error) {
      await pool.end();
      failure = new PostgresError(error);
      if (!mayDependOnTls(failure)) break;
    }
  }
  throw failure;
}

/** Replaces a parse error with one that does not repeat the URL, which may hold a password. */
function parsed<Result>(parse: () => Result): Result {
  try {
    return parse();
  } catch {
    throw new PawlError("STORE_FAILED", "The database's URL cannot be read", {
      hint: "Write it as postgres://user:password@host:5432/database, with characters such as # and / in the password percent-encoded.",
    });
  }
}

/** Whether the handshake failed, or pg_hba.conf or a pooler refused this kind of connection. */
function mayDependOnTls({ state, cause }: PostgresError): boolean {
  return state === undefined ? !("syscall" in Object(cause)) : state === "28000" || state === "08P01";
}
