// `--scale` shrinks every work, so that the benchmark itself can be checked in a minute. It reaches a sample as a variable.
const scaled = (size) => Math.ceil(size * Number(process.env.BENCH_SCALE ?? 1));

export const STEPS = scaled(900);
export const DEPTH = 8;
export const RUNS = scaled(1000);
export const AT_ONCE = 100;
export const STORED_STEPS = scaled(1_000_000);
export const SUSTAINED_MS = scaled(60_000);
