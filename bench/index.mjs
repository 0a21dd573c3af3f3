// Usage: npm run bench -- [group]... [--rounds n]
//
// Each file in groups/ is a group. Its default export takes a Scratch, and yields rows as measure.mjs describes them.
// A group with a table of its own exports `report` instead, which gives the text.
import { readdirSync } from "node:fs";
import { availableParallelism, cpus, loadavg, release, totalmem, type } from "node:os";
import { basename, join } from "node:path";
import { parseArgs } from "node:util";
import { measure } from "./measure.mjs";
import { Scratch } from "./scratch.mjs";
import { table } from "./table.mjs";

const groups = readdirSync(join(import.meta.dirname, "groups"))
  .map((file) => basename(file, ".mjs"))
  .sort(new Intl.Collator("en", { numeric: true }).compare);
const { values, positionals } = parseArgs({ options: { rounds: { type: "string" } }, allowPositionals: true });
const rounds = values.rounds === undefined ? undefined : Number(values.rounds);
if (positionals.some((name) => !groups.includes(name)) || !/^[1-9]\d*$/.test(values.rounds ?? "1")) {
  console.error(`Usage: npm run bench -- [${groups.join(" | ")}]... [--rounds n]`);
  process.exit(2);
}

const machine = `${availableParallelism()} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
const [load] = loadavg();
const results = [];
const reports = [];
const scratches = [];
try {
  for (const name of positionals.length > 0 ? positionals : groups.filter((each) => each !== "sustained")) {
    const { default: rows, report } = await import(`./groups/${name}.mjs`);
    if (report) {
      reports.push(report(rounds));
      continue;
    }
    scratches.push(new Scratch());
    for await (const row of rows(scratches.at(-1))) {
      console.error(`${name}: ${row.work}`);
      results.push(await measure(row, rounds));
    }
  }
  if (results.length > 0) console.log(`${table(results)}\n`);
  for (const report of reports) console.log(report);
  console.log(`${machine}, ${type()} ${release()}, Node ${process.version}. Load average at the start: ${load}.`);
} finally {
  // Only now, because ext4 with no journal is slow to make files where many were just deleted.
  for (const scratch of scratches) scratch.remove();
}
