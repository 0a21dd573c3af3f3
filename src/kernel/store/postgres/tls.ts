// The TLS parameters of a URL, read as libpq reads them. `pg` differs: it verifies the server under `require`, never
// falls back under `prefer`, and does not look in ~/.postgresql.
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { ConnectionOptions } from "node:tls";
import { messageOf, PawlError } from "../../../base/errors.ts";

/** The parameters that are handled here, each with the variable that is its default. */
const VARIABLES = {
  sslmode: "PGSSLMODE",
  sslrootcert: "PGSSLROOTCERT",
  sslcert: "PGSSLCERT",
  sslkey: "PGSSLKEY",
  sslcrl: "PGSSLCRL",
  channel_binding: "PGCHANNELBINDING",
  sslpassword: "",
  ssl: "",
};

type TlsParameters = Partial<Record<keyof typeof VARIABLES, string>>;

const MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];

/** Separates the TLS parameters from the rest of the URL, since `pg` lets those in a URL override its options. */
export function splitTlsParameters(url: string): { rest: string; parameters: TlsParameters } {
  const [base = "", search = ""] = url.split(/\?(.*)/s);
  const query = new URLSearchParams(search);
  const parameters: TlsParameters = {};
  for (const [name, variable] of Object.entries(VARIABLES)) {
    parameters[name as keyof TlsParameters] = query.getAll(name).at(-1) || process.env[variable] || undefined;
    query.delete(name);
  }
  return { rest: query.size > 0 ? `${base}?${query}` : base, parameters };
}

/** Returns the values of `pg`'s `ssl` option to try, in order. False is a connection without TLS. */
export function tlsChoices(parameters: TlsParameters, host: string): (ConnectionOptions | false)[] {
  const mode = modeOf(parameters);
  // A host that is a path names a Unix socket, on which libpq ignores the mode.
  if (mode === "disable" || host.startsWith("/")) return [false];
  // Without `host`, Node checks the certificate of a server that is named by its address against "localhost".
  const tls = { host, ...verification(mode, parameters), ...clientCertificate(parameters) };
  if (mode === "allow") return [false, tls];
  return mode === "prefer" ? [tls, false] : [tls];
}

function modeOf({ sslmode, ssl, sslrootcert, channel_binding }: TlsParameters): string {
  const implied = ssl === undefined ? "prefer" : ["false", "0"].includes(ssl) ? "disable" : "require";
  // `no-verify` is `pg`'s name for `require`, and is found in URLs that a program shares with its own pool.
  const mode = sslmode === "no-verify" ? "require" : (sslmode ?? implied);
  if (!MODES.includes(mode)) throw invalid(`its sslmode is "${mode}"`, `Use one of ${MODES.join(", ")}.`);
  // `pg` cannot insist on channel binding, so the server must prove who it is by its certificate instead.
  const mustVerify = sslrootcert === "system" || (channel_binding === "require" && mode !== "verify-ca");
  return mustVerify ? "verify-full" : mode;
}

/** A root certificate is checked in every mode if there is one, and the host's name only under `verify-full`. */
function verification(mode: string, { sslrootcert, sslcrl }: TlsParameters): ConnectionOptions {
  const ca = sslrootcert === "system" ? undefined : readPem("sslrootcert", sslrootcert, "root.crt");
  const crl = ca && readPem("sslcrl", sslcrl, "root.crl");
  if (mode === "verify-full") return { ca, crl, rejectUnauthorized: true };
  if (ca) return { ca, crl, rejectUnauthorized: true, checkServerIdentity: () => undefined };
  if (mode !== "verify-ca") return { rejectUnauthorized: false };
  throw invalid("sslmode=verify-ca has no root certificate", "Add sslrootcert=<the file of your provider's CA>.");
}

function clientCertificate({ sslcert, sslkey, sslpassword }: TlsParameters): ConnectionOptions {
  const cert = readPem("sslcert", sslcert, "postgresql.crt");
  return cert ? { cert, key: readPem("sslkey", sslkey, "postgresql.key"), passphrase: sslpassword } : {};
}

/** A file that was named must exist, so that a mistyped path does not turn verification off. */
function readPem(parameter: string, named: string | undefined, usual: string): string | undefined {
  const path = named ?? join(homedir(), ".postgresql", usual);
  if (named === undefined && !existsSync(path)) return undefined;
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    throw invalid(`its ${parameter} cannot be read (${messageOf(error)})`, "Give the path of a PEM file.");
  }
}

function invalid(why: string, hint: string): PawlError {
  return new PawlError("STORE_FAILED", `The database's URL cannot be used: ${why}`, { hint });
}
