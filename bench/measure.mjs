/**
 * @typedef {object} Sample
 * @property {number} ms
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

function quantile(sorted, share) {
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
  const times = { pawl: [], baseline: [] };
  for (let round = 0; round < rounds; round++) {
    for (const side of round % 2 === 0 ? ["pawl", "baseline"] : ["baseline", "pawl"]) {
      times[side].push((await row[side].run({ memory: false })).ms);
    }
  }
  const [pawl, baseline] = [summary(times.pawl), summary(times.baseline)];
  return { row, rounds, pawl, baseline, ratio: pawl.median / baseline.median, peakMb };
}
