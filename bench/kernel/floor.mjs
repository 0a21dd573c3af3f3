// Usage: node floor.mjs <database> <work>
//
// The least that a work can take with no engine at all: its commits, as bare inserts into a table with one index.
import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { range } from "../checks.mjs";
import { stopwatch } from "../measure.mjs";
import { AT_ONCE, DEPTH, RUNS, STEPS } from "./sizes.mjs";
import { repeated } from "./works.mjs";

/** The rows of each commit. A run's start and end are one each, and so is a step, a signal, and a child's start or end. */
const COMMITS = {
  chain: Array(STEPS + 2).fill(1),
  fan: [1, STEPS, 1],
  many: Array(Math.ceil((5 * RUNS) / AT_ONCE)).fill(AT_ONCE),
  idle: [1, 1, 1],
  signal: [1, 1],
  children: Array(2 * DEPTH + 3).fill(1),
};

const TABLE = "CREATE TABLE floor (id BIGINT PRIMARY KEY)";
const COUNT = "SELECT count(*) AS count FROM floor";

async function connect(database) {
  if (!database.startsWith("postgres:")) {
    const sqlite = new DatabaseSync(database);
    sqlite.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 150; ${TABLE}`);
    const insert = sqlite.prepare("INSERT INTO floor SELECT value FROM json_each(?)");
    return { insert: (ids) => insert.run(JSON.stringify(ids)), count: () => sqlite.prepare(COUNT).get().count };
  }
  const { default: pg } = await import("pg");
  const client = new pg.Client(database);
  await client.connect();
  await client.query(TABLE);
  return {
    insert: (ids) =>
      client.query({ name: "insert", text: "INSERT INTO floor SELECT unnest((SELECT $1::int[]))" }, [ids]),
    count: async () => Number((await client.query(COUNT)).rows[0].count),
  };
}

const [database, work] = process.argv.slice(2);
const { insert, count } = await connect(database);
let inserted = 0;

async function once() {
  const elapsed = stopwatch();
  for (const rows of COMMITS[work]) await insert(range(rows).map(() => inserted++));
  return elapsed();
}

const time = await (["chain", "fan", "many"].includes(work) ? once() : repeated(once));
assert.equal(await count(), inserted);
process.stdout.write(`${JSON.stringify(time)}\n`, () => process.exit());
