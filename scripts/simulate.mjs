// npm run simulate -- [--seeds 1000] [--from 1] [--processes <cores>]   plays many seeds, and counts what they did
// npm run simulate -- --seed 7                                          replays one, and prints its trace
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { addCounts, describeFailure, playSeeds, seedsFrom } from "./simulate-seeds.mjs";

const MOST_FAILURES = 50;

const text = { type: "string" };
const { values } = parseArgs({ options: { seed: text, seeds: text, from: text, processes: text } });
const given = Object.entries(values).map(([name, value]) => {
  if (/^[1-9]\d{0,8}$/.test(value)) return [name, Number(value)];
  console.error(`--${name} must be a whole number from 1, and is ${value}`);
  return process.exit(2);
});
const { seed, seeds = 1000, from = 1, processes = availableParallelism() } = Object.fromEntries(given);

const began = performance.now();
const total = { seeds: 0 };
let failures = 0;
await playSeeds(seed ? [seed] : seedsFrom(from, seeds), { processes, withTrace: Boolean(seed) }, (verdict) => {
  addCounts(total, { ...verdict.counts, seeds: 1 });
  if (verdict.trace) console.log(verdict.trace);
  if (verdict.violation) console.log(describeFailure(verdict));
  if (total.seeds % 1000 === 0) console.error(`${total.seeds} seeds so far`);
  return !verdict.violation || ++failures < MOST_FAILURES;
});

for (const what of seed ? [] : Object.keys(total).sort())
  console.log(`${total[what].toLocaleString("en-US").padStart(12)}  ${what}`);
console.log(`${failures} of ${total.seeds} seeds failed, in ${((performance.now() - began) / 1000).toFixed(1)} s`);
process.exitCode = failures > 0 ? 1 : 0;
