// Each work gives its time, and afterwards reads every output back from the database and checks it.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { range } from "../checks.mjs";
import { quantile, stopwatch, summary } from "../measure.mjs";
import { AT_ONCE, DEPTH, RUNS, STEPS, STORED_STEPS, SUSTAINED_MS } from "./sizes.mjs";

/** Of each run that fills the database for the sustained work. */
const FILLING_STEPS = 100;
const FILLING_AT_ONCE = 10;
const REPEATS = 21;
/** Long enough for a worker to have found nothing to do, and for a run to have stored its wait. */
const SETTLE_MS = 20;

const sumBelow = (count) => (count * (count - 1)) / 2;

async function timed(engine, expected, work) {
  const elapsed = stopwatch();
  const ids = await work();
  const time = elapsed();
  for (const id of ids) assert.deepEqual(await engine.output(id), expected);
  return { ...time, runs: ids.length };
}

/** The worker starts after the submissions, so that none is charged for polling while idle. */
async function batch(engine, name, input, count) {
  const { runs, ...time } = await timed(engine, sumBelow(input), async () => {
    const ids = [];
    let left = count;
    const lane = async () => {
      while (left-- > 0) {
        const id = await engine.start(name, input);
        ids.push(id);
        if (engine.startsDirectly) await engine.finish([id]);
      }
    };
    await Promise.all(range(AT_ONCE).map(lane));
    if (engine.startsDirectly) return ids;
    await engine.serve(Math.min(count, AT_ONCE));
    await engine.finish(ids);
    return ids;
  });
  assert.equal(runs, count);
  return time;
}

async function latency(engine, once) {
  await engine.serve(DEPTH + 2);
  return repeated(once, engine.repeats);
}

/** The median of a short work that is repeated, with a rest before each time. */
export async function repeated(once, repeats = REPEATS) {
  const times = [];
  while (times.length < repeats) {
    await sleep(SETTLE_MS);
    times.push((await once(times.length)).ms);
  }
  return { ms: summary(times).median };
}

function one(engine, name, input, expected) {
  return timed(engine, expected, async () => {
    const ids = [await engine.start(name, input)];
    await engine.finish(ids);
    return ids;
  });
}

async function signalled(engine, on, signal) {
  const listening = new Promise((resolve) => Object.assign(on, { listening: resolve }));
  const id = await engine.start("listen", signal);
  await listening;
  await sleep(SETTLE_MS);
  return timed(engine, { signal }, async () => {
    // OpenWorkflow drops a signal that comes before the wait is stored.
    while (!(await engine.send(id, signal, { signal }))) await sleep(1);
    await engine.finish([id]);
    return [id];
  });
}

/** Has this many clients each start a run, await it and start the next, for as long as `goesOn` says so. */
async function closedLoop(engine, [name, input], clients, goesOn) {
  const done = [];
  const client = async () => {
    while (goesOn()) {
      const began = performance.now();
      const id = await engine.start(name, input);
      await (engine.finishOne?.(id) ?? engine.finish([id]));
      done.push({ id, ms: performance.now() - began });
    }
  };
  await Promise.all(range(clients).map(client));
  return done;
}

/** Its `ms` is the time for each run, so that less is better here too. */
async function sustained(engine) {
  await engine.serve(AT_ONCE);
  let runsToFill = Math.ceil(STORED_STEPS / FILLING_STEPS);
  await closedLoop(engine, ["fan", FILLING_STEPS], FILLING_AT_ONCE, () => runsToFill-- > 0);
  const endsAt = performance.now() + SUSTAINED_MS;
  let times;
  const { ms, runs } = await timed(engine, sumBelow(3), async () => {
    const done = await closedLoop(engine, ["chain", 3], AT_ONCE, () => performance.now() < endsAt);
    times = done.map((each) => each.ms).sort((a, b) => a - b);
    return done.map(({ id }) => id);
  });
  return { ms: ms / runs, p99Ms: quantile(times, 0.99) };
}

export const works = {
  chain: (engine) => batch(engine, "chain", STEPS, 1),
  fan: (engine) => batch(engine, "fan", STEPS, 1),
  many: (engine) => batch(engine, "chain", 3, RUNS),
  sustained,
  idle: (engine) => latency(engine, () => one(engine, "chain", 1, 0)),
  signal: (engine, on) => latency(engine, (index) => signalled(engine, on, `go-${index}`)),
  children: (engine) => latency(engine, () => one(engine, "nest", DEPTH, DEPTH)),
};
