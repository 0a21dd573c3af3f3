import { type Duration, toMs } from "../../base/duration.ts";
import { PawlError } from "../../base/errors.ts";
import { NonRetryableError } from "./errors.ts";
import { timeLeft } from "./time-left.ts";

export interface RetryPolicy {
  /** The first attempt counts, and 0 means no limit. Default 3. */
  maximumAttempts?: number;
  /** Default 1s. */
  initialInterval?: Duration;
  /** Default 2. */
  backoffCoefficient?: number;
  /** Default 100s. */
  maximumInterval?: Duration;
  /** False makes the error final. A number is the least time to wait, in milliseconds. */
  retryOn?(error: unknown): boolean | number;
}

/** The last that a Date can hold. */
const LAST_TIME = 8.64e15;

/** The time at which a wait that begins now ends. */
export function toTime(limit: Duration | Date, now: number): number {
  if (!(limit instanceof Date)) return Math.min(now + timeLeft(limit), LAST_TIME);
  if (Number.isNaN(limit.getTime())) throw new PawlError("DURATION_INVALID", "The date is not valid");
  return limit.getTime();
}

/** A policy is first used when a step has failed, which is a bad moment to learn that it is wrong. */
export function checkPolicy({ initialInterval = 0, maximumInterval = 0, ...numbers }: RetryPolicy): void {
  toMs(initialInterval);
  toMs(maximumInterval);
  for (const name of ["maximumAttempts", "backoffCoefficient"] as const) {
    if (!((numbers[name] ?? 0) >= 0)) throw new PawlError("OPTION_INVALID", `${name} must be a number from 0`);
  }
}

/** How long to wait after this many failures, or undefined when there is to be no other attempt. */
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

/** A classifier that throws must not take the place of the error that it was asked about. */
function classify(policy: RetryPolicy, error: unknown): boolean | number {
  try {
    return policy.retryOn?.(error) ?? true;
  } catch {
    return false;
  }
}
