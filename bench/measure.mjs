import { cpus } from "node:os";

/**
 * @typedef {object} Sample
 * @property {number} ms
 * @property {number} cpuMs
 * @property {number} [commits] For each unit.
 * @property {number} [peakMb]
 *
 * @typedef {object} Side
 * @property {string} name
 * @property {(options: { memory: boolean }) => Promise<Sample>} run Does the work once, and throws if its result is wrong.
 *
 * @typedef {object} Row
 * @property {string} work
 * @property {number} rounds
 * @property {Side} pawl
 * @property {Side} baseline A floor or a peer.
 * @property {{ ratio?: number, ms?: number, peakMb?: number }} target The most that Pawl may take.
 */

/**
 * Gives the function that tells how long it has been. CPU time is the whole machine's, so that it has every process
 * that takes part. It is counted in ticks, and only its mean over several samples is exact for short work.
 */
export function stopwatch() {
  const busy = () => cpus().reduce((sum, { times }) => sum + times.user + times.nice + times.sys + times.irq, 0);
  const [busyAt, began] = [busy(), performance.now()];
  return () => ({ ms: performance.now() - began, cpuMs: busy() - busyAt });
}

export const mean = (numbers) => numbers.reduce((sum, each) => sum + each, 0) / numbers.length;

export function quantile(sorted, share) {
  const at = (sorted.length - 1) * share;
  return sorted[Math.floor(at)] + (sorted[Math.ceil(at)] - sorted[Math.floor(at)]) * (at % 1);
}

export function summary(times) {
  const sorted = times.toSorted((a, b) => a - b);
  return { low: quantile(sorted, 0.25), median: quantile(sorted, 0.5), high: quantile(sorted, 0.75) };
}

/**
 * Times the two sides in turn, so that a drift of the machine meets both. Watching memory costs time, so that is done
 * in a round of its own, which also warms the caches.
 *
 * @param {Row} row
 */
export async function measure(row, rounds = row.rounds) {
  const { peakMb } = await row.pawl.run({ memory: true });
  const samples = { pawl: [], baseline: [] };
  for (let round = 0; round < rounds; round++) {
    for (const side of round % 2 === 0 ? ["pawl", "baseline"] : ["baseline", "pawl"]) {
      samples[side].push(await row[side].run({ memory: false }));
    }
  }
  const [pawl, baseline] = [samples.pawl, samples.baseline].map((each) => ({
    ...summary(each.map(({ ms }) => ms)),
    cpuMs: mean(each.map(({ cpuMs }) => cpuMs)),
    commits: mean(each.map(({ commits }) => commits)),
  }));
  return { row, rounds, pawl, baseline, ratio: pawl.median / baseline.median, peakMb };
}

/** A side whose time is that of `side` less that of `without`, for each of `count`. */
export function added(side, without, count = 1) {
  const run = async (options) => {
    const [more, less] = [await side.run(options), await without.run(options)];
    return { ms: (more.ms - less.ms) / count, cpuMs: (more.cpuMs - less.cpuMs) / count, peakMb: more.peakMb };
  };
  return { name: side.name, run };
}
