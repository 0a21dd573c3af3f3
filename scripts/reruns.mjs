// npm run reruns -- [--seeds 5000] [--from 1] [--processes <cores>]
//
// Plays random workflows through stops, edits and reruns, and compares each rerun with a fresh run.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { resolve } from "node:path";
import { parseArgs } from "node:util";

const root = resolve(import.meta.dirname, "..");
const number = (fallback) => ({ type: "string", default: String(fallback) });
const { values } = parseArgs({
  options: { seeds: number(5000), from: number(1), processes: number(availableParallelism()) },
});
const [seeds, from, processes] = [values.seeds, values.from, values.processes].map(Number);
if (![seeds, from, processes].every((each) => Number.isSafeInteger(each) && each > 0)) {
  console.error("--seeds, --from and --processes must be whole numbers from 1");
  process.exit(2);
}

const share = Math.ceil(seeds / processes);
const ends = Array.from({ length: Math.ceil(seeds / share) }, (_none, index) => {
  const env = {
    ...process.env,
    RERUNS_FROM: from + index * share,
    RERUNS_SEEDS: Math.min(share, seeds - index * share),
  };
  const args = [
    "node_modules/vitest/vitest.mjs",
    "run",
    "--project",
    "core",
    "--reporter",
    "dot",
    "test/workspace/reruns",
  ];
  return once(spawn(process.execPath, args, { cwd: root, env, stdio: "inherit" }), "exit");
});
const hasFailed = (await Promise.all(ends)).some(([code]) => code !== 0);
console.log(hasFailed ? "Some seeds failed." : `All ${seeds} seeds passed.`);
process.exitCode = hasFailed ? 1 : 0;
