// Usage: node scripts/fixture.mjs
//
// Saves runs made by this version, on SQLite and on PostgreSQL, in test/data/fixtures/<version>. Every later version
// must resume them (test/data/fixtures.test.ts). Run it once for each release. It needs initdb, psql and pg_dump.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { hostname } from "node:os";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createJiti } from "jiti";
import { create } from "tar";

const loader = createJiti(import.meta.url);
const { startPostgres } = await loader.import("../test/support/postgres.ts");
const { openSqlite } = await loader.import("../src/base/sqlite.ts");
const { readLog } = await loader.import("../src/process/logs.ts");

const root = resolve(import.meta.dirname, "..");
const fixtures = join(root, "test/data/fixtures");
const { version } = JSON.parse(fs.readFileSync(join(root, "package.json"), "utf8"));
const target = join(fixtures, version);
/** A run stores where its source was, so that place must say nothing of this machine. */
const SCRATCH = "/tmp/pawl-fixture";
const PACKAGE = join(SCRATCH, "node_modules/pawl");
const PAWL = join(PACKAGE, "dist/pawl.cjs");
const STOPS = {
  sleeping: "waiting",
  approval: "waiting",
  completed: "completed",
  failed: "failed",
  interrupted: "interrupted",
};
/** The killed owners must not hold their runs for a lease that begins when the fixture is made. */
const END_LEASES = "UPDATE pawl_runs SET due_at = 0 WHERE status = 'running'";

async function until(condition) {
  for (const deadline = Date.now() + 60_000; !(await condition()); await sleep(20)) {
    assert(Date.now() < deadline, `Never came true: ${condition}`);
  }
}

/** Runs work in `/`, the one folder that every machine has. */
function start(env, ...args) {
  const options = { cwd: "/", env, stdio: ["ignore", "pipe", "ignore"] };
  const child = spawn(process.execPath, ["--require", join(SCRATCH, "host.cjs"), ...args], options);
  return {
    child,
    json: Promise.all([child.stdout.toArray(), once(child, "close")]).then(([out]) =>
      JSON.parse(out.join("") || "null"),
    ),
  };
}

/** The command line stays with a run that sleeps, and a worker puts it away. */
async function makeSleeping(env, run) {
  const { id } = await start(env, ...run, "--queue", "nap", "--detach").json;
  const worker = start(env, PAWL, "worker", "--queue", "nap");
  try {
    await until(async () => (await start(env, PAWL, "status", id, "--json").json).status === "waiting");
  } finally {
    worker.child.kill();
  }
  await worker.json;
  return id;
}

async function makeMarkdown(env, stop) {
  const run = [PAWL, "run", join(SCRATCH, "project/flow.md"), "--stop", stop, "--json"];
  if (stop === "sleeping") return makeSleeping(env, run);
  const { child, json } = start(env, ...run);
  if (stop !== "interrupted") return (await json).id;
  await until(() => fs.readFileSync(env.MARKS, "utf8").includes("middle"));
  child.kill("SIGKILL");
  await json;
  // Its command ends with no engine alive, so that the result is in the run's folder alone.
  fs.writeFileSync(`${env.MARKS}.killed`, "");
  const { id } = await start(env, PAWL, "status", "--json").json;
  await until(() => readLog(join(env.PAWL_HOME, "runs"), { runId: id, name: "middle", attempt: 1 }).ended);
  return id;
}

/** A run in a git repository, which has checkpoints. */
function makeCheckpoints(env) {
  const cwd = fs.mkdtempSync(join(SCRATCH, "repository-"));
  execFileSync("git", ["init", "-q"], { cwd, env });
  const args = ["--require", join(SCRATCH, "host.cjs"), PAWL, "run", join(SCRATCH, "project/files.md"), "--json"];
  return JSON.parse(execFileSync(process.execPath, args, { cwd, env })).id;
}

async function makeRuns(home, more) {
  const PATH = `${dirname(process.execPath)}:/usr/bin:/bin`;
  const env = { PATH, HOME: SCRATCH, PAWL_HOME: home, MARKS: join(SCRATCH, "marks"), MAKING: "1", ...more };
  const runs = { markdown: {}, code: {}, files: makeCheckpoints(env) };
  for (const [stop, status] of Object.entries(STOPS)) {
    fs.rmSync(`${env.MARKS}.killed`, { force: true });
    fs.writeFileSync(env.MARKS, "");
    runs.markdown[stop] = await makeMarkdown(env, stop);
    runs.code[stop] = (await start(env, join(SCRATCH, "project/code.mjs"), "start", stop).json).id;
    for (const id of [runs.markdown[stop], runs.code[stop]]) {
      const run = await start(env, PAWL, "status", id, "--json").json;
      assert.equal(run.status, status, JSON.stringify(run));
    }
  }
  fs.writeFileSync(join(home, "runs.json"), JSON.stringify({ madeAt: Date.now(), ...runs }));
  fs.copyFileSync(join(SCRATCH, "project/code.mjs"), join(home, "code.mjs"));
}

async function makeSqlite(home) {
  await makeRuns(home);
  const database = openSqlite(join(home, "pawl.db"));
  database.exec(`${END_LEASES}; VACUUM`);
  database.close();
}

async function makePostgres(home) {
  const { url, stop } = await startPostgres();
  try {
    await makeRuns(home, { PAWL_DATABASE_URL: url });
    const run = (program, ...args) => execFileSync(program, [...args, url], { env: { PATH: process.env.PATH } });
    run("psql", "--no-psqlrc", "--command", END_LEASES);
    const dump = run("pg_dump", "--inserts", "--no-owner", "--no-privileges");
    // What is left needs no psql, and no particular version of the server.
    const portable = String(dump).replace(/^(--|\\(un)?restrict |SET |SELECT pg_catalog\.set_config).*\n/gm, "");
    fs.writeFileSync(join(home, "dump.sql"), portable);
  } finally {
    await stop();
  }
}

function pack(home) {
  const own = [root, process.execPath, `${hostname()}/`];
  for (const name of fs.readdirSync(home, { recursive: true })) {
    const text = fs.statSync(join(home, name)).isFile() ? fs.readFileSync(join(home, name), "latin1") : "";
    for (const word of own) assert(!text.includes(word), `${name} holds ${word}`);
  }
  const file = `${home}.tar.gz`;
  create({ file, cwd: home, gzip: { level: 9 }, portable: true, sync: true }, fs.readdirSync(home));
  return file;
}

if (fs.existsSync(target)) {
  console.error(`There is a fixture of ${version} already. It stands for users' data, so it is never made again.`);
  process.exit(1);
}
fs.mkdirSync(SCRATCH, { mode: 0o700 });
try {
  fs.cpSync(join(fixtures, "project"), join(SCRATCH, "project"), { recursive: true });
  fs.writeFileSync(join(SCRATCH, "host.cjs"), 'require("node:os").hostname = () => "fixture";');
  fs.cpSync(join(root, "package.json"), join(PACKAGE, "package.json"));
  fs.symlinkSync(join(root, "node_modules"), join(PACKAGE, "node_modules"));
  execFileSync(process.execPath, [join(root, "scripts/build.mjs"), join(PACKAGE, "dist")]);
  const made = join(SCRATCH, "made");
  for (const [name, make] of Object.entries({ sqlite: makeSqlite, postgres: makePostgres })) {
    await make(join(SCRATCH, name));
    fs.cpSync(pack(join(SCRATCH, name)), join(made, `${name}.tar.gz`));
  }
  fs.cpSync(made, target, { recursive: true });
} finally {
  fs.rmSync(SCRATCH, { recursive: true });
}
