import { type Duration, toMs } from "../../base/duration.ts";
import { PawlError } from "../../base/errors.ts";
import { NonRetryableError } from "./errors.ts";
import { timeLeft } from "./time-left.ts";

/**
 * Decides how often a failing step is tried, and how long it waits between attempts. The wait grows exponentially, and
 * survives a restart.
 *
 * @example
 * await step.run({ name: "charge", retryPolicy: { maximumAttempts: 5, initialInterval: "2s" } }, charge);
 */
export interface RetryPolicy {
  /** How many attempts to make, including the first. 0 means no limit. The default is 3. */
  maximumAttempts?: number;
  /** The wait before the first retry. The default is 1 second. */
  initialInterval?: Duration;
  /** The factor by which each wait is longer than the last. The default is 2. */
  backoffCoefficient?: number;
  /** The longest wait between attempts. The default is 100 seconds. */
  maximumInterval?: Duration;
  /**
   * Decides whether an error is retried. Return false to fail the step now, or a number to wait at least that many
   * milliseconds.
   */
  retryOn?(error: unknown): boolean | number;
}

/** The latest time that a Date can hold. */
const LAST_TIME = 8.64e15;

/** Returns the time at which a wait that begins now ends. */
export function toTime(limit: Duration | Date, now: number): number {
  if (!(limit instanceof Date)) return Math.min(now + timeLeft(limit), LAST_TIME);
  if (Number.isNaN(limit.getTime())) throw new PawlError("DURATION_INVALID", "The date is not valid");
  return limit.getTime();
}

/** Validates a policy before the step runs. Otherwise a mistake in it would show only after the step had failed. */
export function checkPolicy({ initialInterval = 0, maximumInterval = 0, ...numbers }: RetryPolicy): void {
  toMs(initialInterval);
  toMs(maximumInterval);
  for (const name of ["maximumAttempts", "backoffCoefficient"] as const) {
    if (!((numbers[name] ?? 0) >= 0)) throw new PawlError("OPTION_INVALID", `${name} must be a number from 0`);
  }
}

/** Returns how long to wait after this many failures, or undefined if the step is not to be retried. */
export function retryDelay(policy: RetryPolicy, failures: number, error: unknown): number | undefined {
  const { maximumAttempts = 3, initialInterval = 1000, backoffCoefficient = 2, maximumInterval = 100_000 } = policy;
  if ((maximumAttempts > 0 && failures >= maximumAttempts) || error instanceof NonRetryableError) return undefined;
  const answer = classify(policy, error);
  if (answer === false) return undefined;
  // The exponent is capped because 0 × Infinity is not a number.
  const growth = Math.min(backoffCoefficient ** (failures - 1), Number.MAX_SAFE_INTEGER);
  const backoff = Math.min(toMs(initialInterval) * growth, toMs(maximumInterval));
  return Math.ceil(Math.max(backoff, Number.isFinite(answer) ? (answer as number) : 0));
}

/** Calls `retryOn`. If that throws, the step fails with its original error. */
function classify(policy: RetryPolicy, error: unknown): boolean | number {
  try {
    return policy.retryOn?.(error) ?? true;
  } catch {
    return false;
  }
}
