// Bundles test/simulation with the kernel and the interpreter, and plays seeds on it in several processes.
import { fork } from "node:child_process";
import { on } from "node:events";
import { mkdtempSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = resolve(import.meta.dirname, "..");

/** Replaces a piece of one source file as it is bundled. */
function mutate({ file, from, to }) {
  const path = join(root, file);
  const pieces = readFileSync(path, "utf8").split(from);
  if (pieces.length !== 2) throw new Error(`${file} must hold this text exactly once, to be mutated: ${from}`);
  const load = (given) => (given.path === path ? { contents: pieces.join(to), loader: "ts" } : undefined);
  return { name: "mutate", setup: (bundler) => bundler.onLoad({ filter: /\.ts$/ }, load) };
}

/** Calls `tell` with each seed's verdict, until the seeds are used up or it returns false. */
export async function playSeeds(seeds, { processes = 1, withTrace = false, mutation }, tell) {
  const folder = mkdtempSync(join(tmpdir(), "pawl-simulation-"));
  const outfile = join(folder, "simulation.mjs");
  const left = seeds.toReversed();

  async function lane() {
    const child = fork(outfile, { execArgv: ["--max-semi-space-size=64"] });
    const answers = on(child, "message", { close: ["exit"] });
    try {
      for (let seed = left.pop(); seed !== undefined; seed = left.pop()) {
        child.send({ seed, withTrace });
        const { value } = await answers.next();
        if (!value) throw new Error(`The simulation's process ended at seed ${seed}`);
        if (tell(value[0]) === false) left.length = 0;
      }
    } finally {
      child.kill();
    }
  }

  try {
    symlinkSync(join(root, "node_modules"), join(folder, "node_modules"), "junction");
    await build({
      entryPoints: [fileURLToPath(new URL("../test/simulation/main.ts", import.meta.url))],
      outfile,
      bundle: true,
      platform: "node",
      format: "esm",
      packages: "external",
      plugins: mutation ? [mutate(mutation)] : [],
    });
    await Promise.all(Array.from({ length: Math.min(processes, seeds.length) }, lane));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export function describeFailure({ seed, violation: { rule, message } }) {
  return `Seed ${seed} breaks the rule that ${rule}: ${message}\n  Replay it: npm run simulate -- --seed ${seed}`;
}

export function seedsFrom(first, count) {
  return Array.from({ length: count }, (_none, index) => first + index);
}

export function addCounts(total, counts) {
  for (const [what, count] of Object.entries(counts)) total[what] = (total[what] ?? 0) + count;
}
