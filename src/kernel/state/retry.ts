import { type Duration, parseDuration } from "../../base/duration.ts";
import { PawlError } from "../../base/errors.ts";
import { NonRetryableError } from "./errors.ts";

export interface RetryPolicy {
  /** The first attempt counts. Default 3. */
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

export function toMs(duration: Duration): number {
  const ms = parseDuration(duration);
  if (ms !== undefined) return ms;
  throw new PawlError("DURATION_INVALID", `${JSON.stringify(duration)} is not a duration`, {
    hint: 'Give milliseconds, or text such as "30s" or "1h30m".',
  });
}

/** How long to wait after this many failures, or undefined when there is to be no other attempt. */
export function retryDelay(policy: RetryPolicy, failures: number, error: unknown): number | undefined {
  const { maximumAttempts = 3, initialInterval = 1000, backoffCoefficient = 2, maximumInterval = 100_000 } = policy;
  if (failures >= maximumAttempts || error instanceof NonRetryableError) return undefined;
  const answer = policy.retryOn?.(error) ?? true;
  if (answer === false) return undefined;
  // The exponent is capped because 0 × Infinity is not a number.
  const growth = Math.min(backoffCoefficient ** (failures - 1), Number.MAX_SAFE_INTEGER);
  const backoff = Math.min(toMs(initialInterval) * growth, toMs(maximumInterval));
  return Math.ceil(Math.max(backoff, answer === true ? 0 : answer));
}
