// The kernel beside its peers. It has a table of its own, and needs Node 24: OpenWorkflow's SQLite is Node's own.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";

const bench = join(import.meta.dirname, "..");

/** Its progress goes to stderr, which leaves stdout to the tables. */
const install = (program, ...args) => execFileSync(program, args, { cwd: bench, stdio: ["ignore", 2, 2] });

function node24() {
  if (Number.parseInt(process.versions.node, 10) >= 24) return process.execPath;
  const prefix = join(bench, "node_modules/.node24");
  const node = join(prefix, "bin/node");
  try {
    if (!existsSync(node)) install("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "nodejs=24");
  } catch (cause) {
    throw new Error("The kernel group needs Node 24. Run it under that, or install micromamba to fetch it.", { cause });
  }
  return node;
}

export function report(rounds) {
  if (!existsSync(join(bench, "node_modules/openworkflow"))) install("npm", "ci", "--ignore-scripts");
  const args = [join(bench, "kernel/index.mjs"), ...(rounds ? ["--rounds", rounds] : [])];
  return execFileSync(node24(), args, { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });
}
