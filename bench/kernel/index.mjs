// Usage: node bench/kernel/index.mjs [row]... [--rounds n] [--scale 0.01] [--engines pawl,dbos]
//
// It runs under Node 24. `npm run bench -- kernel` prepares and runs it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { parseArgs } from "node:util";
import { startPostgres } from "../../test/support/postgres.ts";
import { query } from "./gauge.mjs";
import { withLatency } from "./latency.mjs";
import { SERVERS } from "./servers.mjs";

const LIMIT_MS = 600_000;

const text = { type: "string" };
const { values, positionals } = parseArgs({
  options: { rounds: text, scale: text, engines: text },
  allowPositionals: true,
});
process.env.BENCH_SCALE = values.scale ?? "1";
const { FLOORS, ROWS, SIDES, tables } = await import("./table.mjs");
const engines = values.engines?.split(",");
const isKnown = (names, known, key) => names.every((name) => known.some((each) => each[key] === name));
if (
  !isKnown(positionals, ROWS, "name") ||
  !isKnown(engines ?? [], SIDES, "engine") ||
  !(values.scale === undefined || values.scale > 0)
) {
  console.error(
    `Usage: [${ROWS.map(({ name }) => name).join(" | ")}]... [--rounds n] [--scale 0.01] [--engines pawl,dbos]`,
  );
  process.exit(2);
}
const rows = ROWS.filter(({ name, isOnRequest }) =>
  positionals.length === 0 ? !isOnRequest : positionals.includes(name),
);

const folder = mkdtempSync(join(tmpdir(), "pawl-bench-"));
const cluster = await startPostgres({ fsync: true });
const children = new Set();
let databases = 0;
let distant;

/** A new database or server, and the function that ends it if it needs ending. */
async function freshStore({ engine, store }, { hasLatency }) {
  const name = `sample_${++databases}`;
  if (engine in SERVERS) return SERVERS[engine](join(folder, name));
  if (store === "SQLite") return { database: join(folder, `${name}.db`) };
  await query(cluster.url, `CREATE DATABASE ${name}`);
  if (hasLatency) distant ??= await withLatency(cluster);
  return { database: new URL(name, (hasLatency ? distant : cluster).url).href };
}

/** Starts a process, and gives it with its report. */
async function begin({ engine }, ...args) {
  const [script, ...first] = engine === "floor" ? ["floor.mjs"] : ["sample.mjs", engine];
  const child = spawn(process.execPath, [join(import.meta.dirname, script), ...first, ...args], {
    cwd: folder,
    env: { HOME: folder, NODE_NO_WARNINGS: "1", BENCH_SCALE: process.env.BENCH_SCALE },
    stdio: ["ignore", "pipe", "inherit"],
    timeout: args[1] === "sustained" ? undefined : LIMIT_MS,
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

async function crash(side, database) {
  const victim = await begin(side, database, "die");
  const killedAt = Date.now();
  victim.child.kill("SIGKILL");
  await victim.exited;
  return { ms: (await finish(side, database, "recover", JSON.stringify(victim.facts))).at - killedAt };
}

async function sample(side, row) {
  const { database, stop } = await freshStore(side, row);
  return (row.work === "kill" ? crash(side, database) : finish(side, database, row.work)).finally(stop);
}

/** The samples of each side. The sides take turns, and another goes first in each round. */
async function measure(row, rounds) {
  const chosen = SIDES.filter(({ engine }) => engines?.includes(engine) ?? true);
  const all = [...chosen, ...(row.hasFloor ? FLOORS : [])].filter(
    ({ store }) => !row.hasLatency || store === "PostgreSQL",
  );
  const samples = new Map(all.map((side) => [side, []]));
  const take = async (side) => samples.get(side).push(await sample(side, row));
  // These only wait out a timeout of 30 s, so they do that once, together.
  const waiting = all.filter(({ waitsOutCrash }) => row.work === "kill" && waitsOutCrash);
  await Promise.all(waiting.map(take));
  const sides = all.filter((side) => !waiting.includes(side));
  for (let round = 0; round < rounds; round++) {
    const due = sides.filter(({ isSampledOnce }) => round === 0 || !isSampledOnce);
    for (const index of due.keys()) await take(due[(index + round) % due.length]);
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
  for (const row of rows) {
    console.error(`kernel: ${row.title}`);
    results.push({ row, samples: await measure(row, Number(values.rounds ?? row.rounds)) });
  }
  const [{ server_version: version }] = await query(cluster.url, "SHOW server_version");
  console.log(`${tables(results)}\n\nThe kernel ran under Node ${process.version}, with PostgreSQL ${version}.`);
  if (distant) console.log(`In the rows with latency, a round trip took ${distant.addedMs.toFixed(2)} ms longer.`);
  if (values.scale)
    console.log(`Every size was multiplied by ${values.scale}, so these figures are not the benchmark's.`);
} finally {
  await cleanUp();
}
