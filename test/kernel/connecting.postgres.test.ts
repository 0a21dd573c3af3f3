// A real server with a certificate from a private CA. `psql` is the reference for what each URL should do.
import { execFileSync, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
import { defineWorkflow } from "../../src/sdk/index.ts";
import { type Cluster, startPostgres } from "../support/postgres.ts";
import { ONCE, Place, postgres, refusal } from "./support.ts";

const folder = fs.mkdtempSync(join(tmpdir(), "pawl-tls-"));
const file = (name: string) => join(folder, name);
let cluster: Cluster;

function certify(name: string, subject: string, ...more: string[]) {
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", `${name}.key`];
  const args = ["req", "-x509", ...key, "-out", `${name}.crt`, "-subj", `/CN=${subject}`, ...more];
  execFileSync("openssl", args, { cwd: folder, stdio: "ignore" });
}

const HBA = `hostssl all tls_only 127.0.0.1/32 trust
hostnossl all plain_only 127.0.0.1/32 trust
hostssl all certified 127.0.0.1/32 cert
host all guarded 127.0.0.1/32 scram-sha-256
host all pawl,reader 127.0.0.1/32 trust
`;

beforeAll(async () => {
  const signed = ["-CA", "ca.crt", "-CAkey", "ca.key"];
  certify("ca", "Private CA");
  certify("other", "Another CA");
  certify("server", "database", ...signed, "-addext", "subjectAltName=IP:127.0.0.1");
  certify("client", "certified", ...signed);
  fs.mkdirSync(file("home/.postgresql"), { recursive: true });
  const copies = ["ca.crt", "server.crt", "server.key"].map((name) => [name, fs.readFileSync(file(name), "utf8")]);
  const files = { ...Object.fromEntries(copies), "pg_hba.conf": HBA };
  cluster = await startPostgres({ files, more: ["ssl = on", "ssl_ca_file = 'ca.crt'"] });
  const roles = ["tls_only", "plain_only", "certified", "guarded"];
  await new Place(cluster.url).sql(
    `${roles.map((role) => `CREATE ROLE ${role} LOGIN SUPERUSER PASSWORD 'made-up';`).join("")}
     CREATE ROLE reader LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC`,
  );
});
afterEach(() => void vi.unstubAllEnvs());
afterAll(() => cluster.stop().then(() => fs.rmSync(folder, { recursive: true })));

const IS_TLS = "SELECT CASE WHEN ssl THEN 'TLS' ELSE 'plain' END AS way FROM pg_stat_ssl WHERE pid = pg_backend_pid()";

const asking = defineWorkflow({ name: "asking" }, ({ step }) =>
  step.transaction({ name: "ask", retryPolicy: ONCE }, async (client) => (await client.query(IS_TLS)).rows[0].way),
);

/** `~` stands for the folder of certificates. */
function urlOf(who: string, query = "") {
  const authority = who.includes("@") ? who : `${who}@127.0.0.1`;
  return `postgres://${authority}:${cluster.port}/postgres?${query.replaceAll("~", folder)}`;
}

async function ways(url: string, variables: Record<string, string> = {}) {
  const env = { PATH: process.env.PATH as string, HOME: folder, ...variables };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const psql = spawnSync("psql", ["-XwAt", "-c", IS_TLS, url], { env, encoding: "utf8" }).stdout.trim() || "refused";
  const pawl = await new Place(url).open().then(
    (opened) => opened.run(asking),
    (error) => (error.code === "STORE_FAILED" ? "refused" : error),
  );
  return { psql, pawl };
}

test.each([
  ["pawl", "", "TLS"],
  ["pawl", "sslmode=disable", "plain"],
  ["pawl", "sslmode=allow", "plain"],
  ["pawl", "sslmode=require", "TLS"],
  ["pawl", "ssl=true", "TLS"],
  ["pawl", "sslmode=require&sslrootcert=~/ca.crt", "TLS"],
  ["pawl", "sslmode=require&sslrootcert=~/other.crt", "refused"],
  ["pawl", "sslmode=prefer&sslrootcert=~/other.crt", "plain"],
  ["pawl", "sslmode=verify-ca", "refused"],
  ["pawl", "sslmode=verify-full", "refused"],
  ["pawl", "sslmode=verify-full&sslrootcert=~/ca.crt", "TLS"],
  ["pawl@localhost", "sslmode=verify-ca&sslrootcert=~/ca.crt", "TLS"],
  ["pawl@localhost", "sslmode=verify-full&sslrootcert=~/ca.crt", "refused"],
  ["pawl", "sslmode=required", "refused"],
  ["tls_only", "", "TLS"],
  ["tls_only", "sslmode=allow", "TLS"],
  ["tls_only", "sslmode=disable", "refused"],
  ["plain_only", "", "plain"],
  ["plain_only", "sslmode=require", "refused"],
  ["certified", "sslmode=require", "refused"],
  ["certified", "sslmode=require&sslcert=~/client.crt&sslkey=~/client.key", "TLS"],
  ["guarded:made-up", "sslmode=require", "TLS"],
  ["guarded:made-up", "channel_binding=require&sslrootcert=~/ca.crt", "TLS"],
  ["pawl", "sslmode=require&channel_binding=require", "refused"],
])("%s with ?%s is %s, as with psql", async (who, query, way) => {
  expect(await ways(urlOf(who, query))).toEqual({ psql: way, pawl: way });
});

test("PGSSLMODE and ~/.postgresql/root.crt count, as with psql", async () => {
  const both = (way: string) => ({ psql: way, pawl: way });
  expect(await ways(urlOf("pawl"), { PGSSLMODE: "disable" })).toEqual(both("plain"));
  expect(await ways(urlOf("pawl", "sslmode=require"), { PGSSLMODE: "disable" })).toEqual(both("TLS"));
  for (const [ca, way] of Object.entries({ "ca.crt": "TLS", "other.crt": "refused" })) {
    fs.copyFileSync(file(ca), file("home/.postgresql/root.crt"));
    expect(await ways(urlOf("pawl", "sslmode=require"), { HOME: file("home") })).toEqual(both(way));
  }
});

test.each([
  ["reader", "", "permission denied for schema public", "GRANT CREATE"],
  ["guarded:wrong", "", "password authentication failed", "password in the URL"],
  ["tls_only", "sslmode=disable", "no encryption", "sslmode"],
  ["pawl", "sslmode=verify-full", "certificate", "sslrootcert="],
  ["pawl@localhost", "sslmode=verify-full&sslrootcert=~/ca.crt", "does not match", "host name"],
  ["pawl", "sslmode=require&sslrootcert=~/missing.crt", "missing.crt", "PEM file"],
  ["pawl", "options=-c%20default_transaction_read_only%3Don", "read-only", "primary"],
  ["pawl:a/b", "", "URL cannot be read", "percent-encoded"],
])("%s with ?%s is told the cause", async (who, query, cause, cure) => {
  vi.stubEnv("HOME", folder);
  const { code, message, hint } = await refusal(new Place(urlOf(who, query)).open());
  expect([code, message, hint]).toEqual([
    "STORE_FAILED",
    expect.stringContaining(cause),
    expect.stringContaining(cure),
  ]);
  expect(hint).not.toContain("server is running");
});

test("a server without TLS is refused under sslmode=require", async () => {
  const { message, hint } = await refusal(new Place(`${postgres}?sslmode=require`).open());
  expect([message, hint]).toEqual([expect.stringContaining("not support SSL"), expect.stringContaining("sslmode")]);
});
