// The peers that are servers with a store of their own. Each sample gets a new one, on loopback and with no telemetry.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort } from "../../test/support/postgres.ts";
import { restateServer, temporalCli } from "../install.mjs";

const START_LIMIT_MS = 60_000;

/** Gives the addresses as JSON, and the function that ends the server. */
async function serve({ program, args, env, folder, isReady, addresses }) {
  mkdirSync(folder);
  const child = spawn(program, args, { cwd: folder, env: { HOME: folder, ...env }, stdio: "ignore" });
  const exited = once(child, "exit");
  const kill = () => child.kill("SIGKILL");
  process.once("exit", kill);
  async function stop() {
    process.off("exit", kill);
    kill();
    await exited;
    rmSync(folder, { recursive: true, force: true });
  }
  for (const giveUpAt = Date.now() + START_LIMIT_MS; !(await isReady()); await sleep(100)) {
    if (child.exitCode === null && Date.now() < giveUpAt) continue;
    await stop();
    throw new Error(`${program} did not start`);
  }
  return { database: JSON.stringify(addresses), stop };
}

const address = async () => `127.0.0.1:${await freePort()}`;

/** By default it syncs its log, which is in RocksDB, before it goes on. */
async function restate(folder) {
  const [node, ingress, admin] = [await address(), await address(), await address()];
  const answers = (url) =>
    fetch(url).then(
      ({ ok }) => ok,
      () => false,
    );
  return serve({
    program: restateServer(),
    args: ["--listen-mode=tcp", "--bind-ip=127.0.0.1", "--advertised-host=127.0.0.1", `--bind-address=${node}`],
    env: {
      RESTATE_DISABLE_TELEMETRY: "true",
      RESTATE_INGRESS__BIND_ADDRESS: ingress,
      RESTATE_ADMIN__BIND_ADDRESS: admin,
    },
    folder,
    isReady: async () => (await answers(`http://${admin}/deployments`)) && answers(`http://${ingress}/restate/health`),
    addresses: { ingress: `http://${ingress}`, admin: `http://${admin}`, servicePort: await freePort() },
  });
}

/** Its development server, on a SQLite file that is as durable as Pawl's. */
async function temporal(folder) {
  const [program, port] = [temporalCli(), await freePort()];
  const addresses = { address: `127.0.0.1:${port}` };
  const describe = ["operator", "namespace", "describe", "--namespace=default", `--address=${addresses.address}`];
  return serve({
    program,
    args: [
      ...["server", "start-dev", "--headless", "--ip=127.0.0.1", `--port=${port}`],
      `--db-filename=${join(folder, "temporal.db")}`,
      ...["--sqlite-pragma=journal_mode=WAL", "--sqlite-pragma=synchronous=FULL"],
      "--dynamic-config-value=frontend.enableServerVersionCheck=false",
    ],
    folder,
    isReady: () => spawnSync(program, describe, { env: { HOME: folder } }).status === 0,
    addresses,
  });
}

export const SERVERS = { restate, temporal };
