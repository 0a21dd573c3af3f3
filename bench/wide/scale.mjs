// Usage: node bench/wide/scale.mjs [work]... [--shrink n], after a build.
//
// Each file in works/ is a work. It exports `sizes`, its full size on each store. Its default export takes a project and
// a size, and yields [title, sample, items] for each thing that it has timed and checked. Without `items`, the cost is
// that of the whole call. Every work is done at a tenth of its size too, so a ratio above 1 is a cost that grows.
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { parseArgs } from "node:util";
import { createJiti } from "jiti";
import pg from "pg";
import { markdown } from "../table.mjs";
import { Project } from "./project.mjs";
import { duration } from "./report.mjs";

const all = readdirSync(join(import.meta.dirname, "works")).map((file) => basename(file, ".mjs"));
const { values, positionals } = parseArgs({ options: { shrink: { type: "string" } }, allowPositionals: true });
const { startPostgres } = await createJiti(import.meta.url).import("../../test/support/postgres.ts");
const projects = [];
let cluster;

async function freshDatabase() {
  cluster ??= await startPostgres({ fsync: true });
  const name = `sample_${projects.length}`;
  const client = new pg.Client({ connectionString: cluster.url });
  await client.connect();
  await client.query(`CREATE DATABASE ${name}`).finally(() => client.end());
  return new URL(name, cluster.url).href;
}

async function measure(work, store, size) {
  const project = new Project(store === "SQLite" ? undefined : await freshDatabase());
  projects.push(project);
  const results = [];
  for await (const [title, sample, items] of work(project, size)) {
    console.error(`scale: ${title}, ${store}, ${size}: ${duration(sample.ms)}, CPU ${duration(sample.cpuMs ?? 0)}`);
    results.push({ title, ...sample, each: sample.ms / (items ?? 1), isCall: items === undefined });
  }
  await project.close();
  return results;
}

function cells(usual, { title, ms, each, isCall, cpuMs, peakMb }) {
  const cost = (value) => `${duration(value)}${isCall ? " a call" : ""}`;
  return [
    title,
    duration(ms),
    cpuMs === undefined ? "" : duration(cpuMs),
    cost(usual.each),
    cost(each),
    `${(each / usual.each).toFixed(2)}×`,
    peakMb === undefined ? "" : `${Math.round(usual.peakMb)}, ${Math.round(peakMb)} MB`,
  ];
}

async function cleanUp() {
  for (const project of projects) await project.close();
  await cluster?.stop();
  for (const project of projects) project.remove();
}

// The server is not in this process's group, so it would outlive an interrupt.
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => cleanUp().finally(() => process.exit(1)));
try {
  const head = ["Work", "Time", "CPU", "Each, at a tenth", "Each", "Ratio", "Peak memory, at a tenth and in full"];
  const body = [];
  for (const name of positionals.length > 0 ? positionals : all) {
    const { default: work, sizes, noun } = await import(`./works/${name}.mjs`);
    for (const [store, full] of Object.entries(sizes)) {
      const size = full / Number(values.shrink ?? 1);
      const [usual, large] = [await measure(work, store, size / 10), await measure(work, store, size)];
      body.push([`**${size.toLocaleString("en")} ${noun}, ${store}**`, ...head.slice(1).map(() => "")]);
      body.push(...large.map((result, index) => cells(usual[index], result)));
    }
  }
  console.log(markdown(head, body));
} finally {
  await cleanUp();
}
