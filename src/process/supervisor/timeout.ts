const TICK_MS = 100;
/** A tick that takes longer than this means that the machine slept or the process was stopped. */
const LONGEST_TICK_MS = 250;

/**
 * Calls back after `ms` of time spent awake, and returns a function that cancels this. Time is counted in ticks, so an
 * hour in which the machine slept or the supervisor was stopped counts as a fraction of a second.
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
