const TICK_MS = 100;
/** A tick that took longer than this was not spent running. */
const LONGEST_TICK_MS = 250;

/**
 * Calls back after `ms` of waking time, and returns the function that calls it off. Time is counted in ticks, so that
 * an hour in which the machine slept or the supervisor was stopped costs a process a fraction of a second.
 */
export function setAwakeTimeout(ms: number, callback: () => void): () => void {
  let timer: NodeJS.Timeout;
  const arm = (left: number): void => {
    const since = performance.now();
    const tick = (): void => {
      const rest = left - Math.min(performance.now() - since, LONGEST_TICK_MS);
      if (rest > 0) arm(rest);
      else callback();
    };
    timer = setTimeout(tick, Math.min(left, TICK_MS));
  };
  arm(ms);
  return () => clearTimeout(timer);
}
