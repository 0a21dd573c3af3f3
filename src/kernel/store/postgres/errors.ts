import { DatabaseError } from "../driver.ts";
import { PostgresError } from "./connection.ts";

const KEPT = "Work that was already recorded is kept.";

/** The hint for each SQLSTATE from the server, or for each of Node's codes for a connection error. */
const HINTS: [code: RegExp, hint: string][] = [
  [/^28P01$/, "Check the user and the password in the URL."],
  [/^28000$/, "Check the user and the sslmode in the URL, and that the server's pg_hba.conf admits them from here."],
  [/^3D000$/, "Create that database, or correct its name in the URL."],
  [
    /^(42501|3F000)$/,
    "The role needs CREATE on a schema in its search_path to make Pawl's tables, must own them to upgrade them, and " +
      "must be able to read and write them. Run GRANT CREATE ON SCHEMA public TO <role>, or connect once as a role that may.",
  ],
  [/^42P07$/, "If that table is your own, give open() another tablePrefix."],
  [/^25006$/, `The server is a standby or is read-only. Connect to the primary. ${KEPT}`],
  [/^53100$/, `Make room on the server's disk. ${KEPT}`],
  [/^53300$/, `Raise the server's or the role's limit on connections, or connect through a pooler. ${KEPT}`],
  [/^08P01$/, `If the URL names a pooler, check its log, its users and databases, and its TLS settings. ${KEPT}`],
  [/^ERR_TLS_CERT_ALTNAME_INVALID$/, "Use the host name that is on the server's certificate, or sslmode=verify-ca."],
  [
    /CERT|^UNABLE_TO_VERIFY_LEAF_SIGNATURE$/,
    "The server's certificate is not trusted. Add sslrootcert=<the file of your provider's CA> to the URL.",
  ],
  [/^ERR_O?SSL_/, "Check the sslcert, sslkey and sslpassword in the URL against the server's TLS settings."],
  [/^(ENOTFOUND|EAI_AGAIN)$/, `Check the host's name in the URL. ${KEPT}`],
  [/^(E[A-Z]+|08...|57P..)$/, `Check that the server is running and that the URL is right. ${KEPT}`],
  // `pg` gives no code to a server that refuses TLS, a missing password, a timeout or a connection that was closed.
  [/^$/, `Check the URL's sslmode and password, and that the server is running and can be reached. ${KEPT}`],
];

/** Converts a server or connection error to one with a hint for the user, and returns any other error unchanged. */
export function explained(error: unknown, url: string | undefined): unknown {
  if (!(error instanceof PostgresError)) return error;
  const { code = "" } = error.cause as { code?: string };
  const hint = HINTS.find(([pattern]) => pattern.test(code))?.[1] ?? `See the server's log. ${KEPT}`;
  // The rest of the URL may hold a password.
  const where = url !== undefined && URL.canParse(url) ? new URL(url) : undefined;
  return new DatabaseError(where ? `at ${where.host}${where.pathname}` : "that was given", error.cause, { hint });
}
