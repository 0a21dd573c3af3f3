// The kernel beside its peers. It has a table of its own, and needs Node 24: OpenWorkflow's SQLite is Node's own.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { installPeers, installPostgres, node24 } from "../install.mjs";

export function report(rounds, rows = []) {
  installPeers();
  installPostgres();
  const args = [join(import.meta.dirname, "../kernel/index.mjs"), ...rows, ...(rounds ? ["--rounds", rounds] : [])];
  return execFileSync(node24(), args, { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });
}
