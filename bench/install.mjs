// What some groups need beyond the project's own dependencies. It all goes under bench/node_modules.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

const modules = join(import.meta.dirname, "node_modules");

/** Its progress goes to stderr, which leaves stdout to the tables. */
const install = (program, ...args) =>
  execFileSync(program, args, { cwd: import.meta.dirname, stdio: ["ignore", 2, 2] });

/** Gives the folder of the package's programs. */
function fromCondaForge(folder, spec) {
  const prefix = join(modules, folder);
  // `npm ci` empties the folder, so it goes first.
  installPeers();
  try {
    if (!existsSync(prefix)) install("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", spec);
  } catch (cause) {
    throw new Error(`This group needs ${spec}. Install that, or micromamba to fetch it.`, { cause });
  }
  return join(prefix, "bin");
}

export function installPeers() {
  if (!existsSync(join(modules, "@temporalio"))) install("npm", "ci", "--ignore-scripts");
}

export function node24() {
  const isNewEnough = Number.parseInt(process.versions.node, 10) >= 24;
  return isNewEnough ? process.execPath : join(fromCondaForge(".node24", "nodejs=24"), "node");
}

export function restateServer() {
  return join(modules, `@restatedev/restate-server-${process.platform}-${process.arch}/bin/restate-server`);
}

export function temporalCli() {
  return join(fromCondaForge(".temporal", "temporalio-cli"), "temporal");
}

/** For the processes that are started from now on. */
export function installPostgres() {
  if (spawnSync("sh", ["-c", "command -v initdb || ls /usr/lib/postgresql/*/bin/initdb"]).status === 0) return;
  process.env.PATH += delimiter + fromCondaForge(".postgres", "postgresql");
}
