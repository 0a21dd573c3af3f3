import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import pg from "pg";
import { onTestFinished } from "vitest";
import { until } from "../support/pawl.ts";
import { freePort, serverUser } from "../support/postgres.ts";

/** Puts PgBouncer on loopback in front of a test's cluster until the test ends, and gives its URL. */
export async function startPgBouncer(url: string, mode: "session" | "transaction"): Promise<string> {
  const folders = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin"];
  const program = folders.map((each) => join(each, "pgbouncer")).find(fs.existsSync);
  if (!program) throw new Error("These tests need pgbouncer. On Debian: apt-get install pgbouncer");
  const folder = fs.mkdtempSync(join(tmpdir(), "pawl-pgbouncer-"));
  fs.chmodSync(folder, 0o755);
  const pooled = new URL(url);
  const target = `host=127.0.0.1 port=${pooled.port}`;
  pooled.port = String(await freePort());
  const settings = {
    listen_addr: "127.0.0.1",
    listen_port: pooled.port,
    unix_socket_dir: "",
    auth_type: "trust",
    auth_file: "users",
    pool_mode: mode,
    default_pool_size: mode === "session" ? 50 : 3,
    server_login_retry: 1,
    // Consecutive transactions of a client then go to different sessions.
    server_round_robin: 1,
  };
  const lines = Object.entries(settings).map(([name, value]) => `${name} = ${value}`);
  fs.writeFileSync(
    join(folder, "ini"),
    ["[databases]", `postgres = ${target}`, "[pgbouncer]", ...lines, ""].join("\n"),
  );
  fs.writeFileSync(join(folder, "users"), `"${pooled.username}" ""\n`);
  const child = spawn(program, ["ini"], { ...serverUser(), cwd: folder, env: {}, stdio: "ignore" });
  const exited = once(child, "exit");
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await exited;
    fs.rmSync(folder, { recursive: true });
  });
  await until(() => {
    const client = new pg.Client(pooled.href);
    return client.connect().then(
      () => client.end().then(() => true),
      () => false,
    );
  });
  return pooled.href;
}
