// A PostgreSQL cluster of the tests' own: in a scratch folder, on loopback and a free port.
import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";

const DEBIAN = "/usr/lib/postgresql";

export interface Cluster {
  url: string;
  port: number;
  /** As a crash would: no checkpoint, and no word to the clients. `start` then recovers from the log. */
  halt(): Promise<void>;
  start(): Promise<void>;
  restart(): Promise<void>;
  /** Ends the server and removes its files. */
  stop(): Promise<void>;
}

interface ClusterOptions {
  fsync?: boolean;
  /** Texts to put in the data folder, by name. */
  files?: Record<string, string>;
  /** Lines for postgresql.conf. */
  more?: string[];
}

/** Debian keeps the server's programs off the PATH. */
function findPrograms(): string {
  const versions = fs.existsSync(DEBIAN) ? fs.readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : [];
  const folders = [...(process.env.PATH ?? "").split(delimiter), ...versions.map((each) => join(DEBIAN, each, "bin"))];
  const initdb = folders.map((folder) => join(folder, "initdb")).find(fs.existsSync);
  if (!initdb)
    throw new Error("These tests need PostgreSQL's initdb on the PATH. On Debian: apt-get install postgresql");
  return dirname(fs.realpathSync(initdb));
}

/** PostgreSQL refuses to run as root. */
export function serverUser(): { uid: number; gid: number } | undefined {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  return { uid: id("-u"), gid: id("-g") };
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** Without `fsync` a commit still outlives a crash of the server, though not one of the machine. Benchmarks need it. */
export async function startPostgres({ fsync = false, files = {}, more = [] }: ClusterOptions = {}): Promise<Cluster> {
  const programs = findPrograms();
  const user = serverUser();
  const folder = fs.mkdtempSync(join(tmpdir(), "pawl-postgres-"));
  if (user) fs.chownSync(folder, user.uid, user.gid);
  const env = { PATH: programs, PGDATA: join(folder, "data"), LC_ALL: "C" };
  const run = async (program: string, ...args: string[]) =>
    void (await promisify(execFile)(join(programs, program), args, { ...user, env, cwd: folder }));

  await run("initdb", "--username=pawl", "--auth=trust", "--encoding=UTF8", "--no-sync");
  for (const [name, text] of Object.entries(files)) {
    fs.writeFileSync(join(env.PGDATA, name), text, { mode: 0o600 });
    if (user) fs.chownSync(join(env.PGDATA, name), user.uid, user.gid);
  }
  const port = await freePort();
  const settings = ["listen_addresses = '127.0.0.1'", "unix_socket_directories = ''", `port = ${port}`];
  fs.appendFileSync(
    join(env.PGDATA, "postgresql.conf"),
    [...settings, `fsync = ${fsync}`, "max_connections = 300", ...more, ""].join("\n"),
  );
  const start = () => run("pg_ctl", "start", "--wait", "--log", join(folder, "log"));
  const halt = () => run("pg_ctl", "stop", "--wait", "--mode=immediate");
  await start();
  return {
    url: `postgres://pawl@127.0.0.1:${port}/postgres`,
    port,
    halt,
    start,
    restart: () => halt().then(start),
    async stop() {
      if (fs.existsSync(join(env.PGDATA, "postmaster.pid"))) await halt();
      fs.rmSync(folder, { recursive: true, force: true });
    },
  };
}
