// Usage: npm run kills -- [--count 1000] [--seed 1]
//
// Runs test/faults/kills.test.ts with that many kills, and prints what it counted.
import { parseArgs } from "node:util";
import { startVitest } from "vitest/node";

const options = { count: { type: "string", default: "1000" }, seed: { type: "string", default: "1" } };
const { values } = parseArgs({ options });
for (const [name, value] of Object.entries(values)) {
  if (/^[1-9]\d{0,4}$/.test(value)) continue;
  console.error(`--${name} takes a whole number from 1 to 99999, and was given "${value}".`);
  process.exit(2);
}
Object.assign(process.env, { KILLS: values.count, KILLS_SEED: values.seed });
await startVitest("test", ["test/faults/kills.test.ts"], {
  project: "core",
  watch: false,
  silent: false,
  reporters: "default",
});
