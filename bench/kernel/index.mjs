// Usage: node bench/kernel/index.mjs [work]... [--rounds n], under Node 24. `npm run bench -- kernel` prepares and runs it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { parseArgs } from "node:util";
import { startPostgres } from "../../test/support/postgres.ts";
import { query } from "./gauge.mjs";
import { FLOORS, ROWS, SIDES, tables } from "./table.mjs";

const LIMIT_MS = 120_000;

const { values, positionals } = parseArgs({ options: { rounds: { type: "string" } }, allowPositionals: true });
const folder = mkdtempSync(join(tmpdir(), "pawl-bench-"));
const cluster = await startPostgres({ fsync: true });
const children = new Set();
let databases = 0;

async function freshDatabase({ store }) {
  const name = `sample_${++databases}`;
  if (store === "SQLite") return join(folder, `${name}.db`);
  await query(cluster.url, `CREATE DATABASE ${name}`);
  return new URL(name, cluster.url).href;
}

/** Starts a process, and gives it with its report. */
async function begin({ engine }, ...args) {
  const [script, ...first] = engine === "floor" ? ["floor.mjs"] : ["sample.mjs", engine];
  const child = spawn(process.execPath, [join(import.meta.dirname, script), ...first, ...args], {
    cwd: folder,
    env: { HOME: folder, NODE_NO_WARNINGS: "1" },
    stdio: ["ignore", "pipe", "inherit"],
    timeout: LIMIT_MS,
    killSignal: "SIGKILL",
  });
  children.add(child);
  const exited = once(child, "exit");
  for await (const line of createInterface(child.stdout)) return { child, exited, facts: JSON.parse(line) };
  throw new Error(`${engine} did not finish the work ${args[1]}`);
}

async function finish(side, ...args) {
  const { exited, facts } = await begin(side, ...args);
  await exited;
  return facts;
}

async function sample(side, work) {
  const database = await freshDatabase(side);
  if (work !== "kill") return finish(side, database, work);
  const victim = await begin(side, database, "die");
  const killedAt = Date.now();
  victim.child.kill("SIGKILL");
  await victim.exited;
  return { ms: (await finish(side, database, "recover", JSON.stringify(victim.facts))).at - killedAt };
}

/** The samples of each side. The sides take turns, and another goes first in each round. */
async function measure(work, rounds) {
  const samples = new Map([...SIDES, ...(work === "kill" ? [] : FLOORS)].map((side) => [side, []]));
  const take = async (side) => samples.get(side).push(await sample(side, work));
  // OpenWorkflow only waits out a lease of 30 s, so it does that once, on both stores together.
  const waiting = SIDES.filter(({ engine }) => work === "kill" && engine === "openworkflow");
  await Promise.all(waiting.map(take));
  const sides = [...samples.keys()].filter((side) => !waiting.includes(side));
  for (let round = 0; round < rounds; round++) {
    for (const index of sides.keys()) await take(sides[(index + round) % sides.length]);
  }
  return samples;
}

async function cleanUp() {
  for (const child of children) child.kill("SIGKILL");
  await cluster.stop();
  rmSync(folder, { recursive: true, force: true });
}

// The server is not in this process's group, so it would outlive an interrupt.
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => cleanUp().finally(() => process.exit(1)));
try {
  const results = [];
  for (const row of ROWS.filter(({ work }) => positionals.length === 0 || positionals.includes(work))) {
    console.error(`kernel: ${row.title}`);
    results.push({ row, samples: await measure(row.work, Number(values.rounds ?? row.rounds)) });
  }
  const [{ server_version: version }] = await query(cluster.url, "SHOW server_version");
  console.log(`${tables(results)}\n\nThe kernel ran under Node ${process.version}, with PostgreSQL ${version}.`);
} finally {
  await cleanUp();
}
