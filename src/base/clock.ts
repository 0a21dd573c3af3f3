export interface Clock {
  now(): number;
  /** Calls back once after `ms`. Returns a function that cancels the call. */
  after(ms: number, callback: () => void): () => void;
}

// setTimeout fires at once when given more than this (24.8 days).
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  after(ms, callback) {
    let timer: NodeJS.Timeout;
    const arm = (left: number): void => {
      timer =
        left > MAX_TIMEOUT_MS ? setTimeout(arm, MAX_TIMEOUT_MS, left - MAX_TIMEOUT_MS) : setTimeout(callback, left);
    };
    arm(ms);
    return () => clearTimeout(timer);
  },
};
