// An outage, a rate limit or an account problem says nothing about the work. So these use no attempt, and neither
// `retry` nor `on_error` applies to them.
import { BlockedError, type Failure, PauseError } from "../../kernel/index.ts";
import type { FailureReason } from "../../plan/plan.ts";
import type { UnitFailure } from "../../process/unit.ts";
import { unitError } from "../errors.ts";
import { BUDGET_EXCEEDED } from "../limits/budget.ts";

interface WaitPolicy {
  /** The number of consecutive waits before the run is blocked. */
  waits: number;
  longestMs: number;
  /** How long other engines are preferred to the one that failed. */
  avoidMs: number;
  hint: string;
}

const FIRST_WAIT_MS = 1000;
const LONGEST_OUTAGE_WAIT_MS = 300_000;
const MOVE = "To move the rest of the work, add `--engine <name>`.";

const WAIT_POLICIES: Partial<Record<FailureReason, WaitPolicy>> = {
  // These waits add up to about five minutes.
  unavailable: { waits: 10, longestMs: 60_000, avoidMs: 60_000, hint: `Resume when the service is back. ${MOVE}` },
  // These waits add up to about an hour. If the limit gives a reset time, the unit waits until then however long it
  // takes.
  llm_rate_limit: { waits: 20, longestMs: 300_000, avoidMs: 60_000, hint: `Resume when the limit has ended. ${MOVE}` },
  auth: { waits: 0, longestMs: 0, avoidMs: 300_000, hint: `Fix the API key or the account, then resume. ${MOVE}` },
};

const ENGINE_CODES = Object.keys(WAIT_POLICIES).map((reason) => reason.toUpperCase());

/** Whether other work on the same engine would fail in the same way. */
export function isEngineFailure(failure: { code?: string } | undefined): boolean {
  return ENGINE_CODES.includes(failure?.code ?? "");
}

/** Whether the attempt was interrupted. Such an attempt does not count as a unit, and its conversation continues. */
export function isInterruption(failure: { code?: string } | undefined): boolean {
  return isEngineFailure(failure) || failure?.code === BUDGET_EXCEEDED;
}

/** Whether, or for how long, this failure pauses other units on its engine. This is the kernel's `isPausedBy`. */
export function pausesEngine({ details }: Failure): boolean | number {
  return (details?.pausesEngine as boolean | number | undefined) ?? false;
}

/** The engine that an attempt used, and its alternatives. */
export interface EngineAttempt {
  engine: string;
  /** The unit's other engines. */
  others: string[];
  /** When the run was started or last resumed. Each engine's count of waits starts again from then. */
  since: number;
}

/** For each engine, how many times in a row a unit has waited for it, or "exhausted" if it will wait no more. */
type Waits = Record<string, number | "exhausted">;

function waitsSoFar(last: Failure | undefined, since: number): Waits {
  return last?.details?.since === since && !last.blocked ? (last.details.waits as Waits) : {};
}

/**
 * Returns the error that ends an attempt whose engine failed, or undefined if the unit itself failed. Each engine gets
 * its full number of waits, and the run is blocked when all engines have used theirs.
 */
export function interruptionOf(
  failure: UnitFailure & { engine?: string },
  last: Failure | undefined,
  { engine, others, since }: EngineAttempt,
): BlockedError | PauseError | undefined {
  const { reason, retryAfterMs, hasProgressed } = failure;
  const policy = WAIT_POLICIES[reason];
  if (!policy) return undefined;
  const { message, code, details } = unitError(failure);
  const waits = waitsSoFar(last, since);
  const waited = hasProgressed ? 0 : (waits[engine] ?? 0);
  const pause = (duration: number, count: Waits[string], pausesEngine: boolean | number): PauseError =>
    new PauseError(message, {
      code,
      duration,
      details: { ...details, since, waits: { ...waits, [engine]: count }, pausesEngine },
    });

  // The failure came from an engine that the work has already moved away from.
  if (failure.engine !== undefined) return pause(0, waited, false);
  if (reason === "llm_rate_limit" && retryAfterMs) return pause(retryAfterMs, 0, true);
  if (waited === "exhausted" || waited >= policy.waits) {
    if (others.some((other) => waits[other] !== "exhausted")) return pause(policy.avoidMs, "exhausted", policy.avoidMs);
    return new BlockedError(message, { code, details, hint: policy.hint });
  }
  const backoff = Math.min(FIRST_WAIT_MS * 2 ** waited, policy.longestMs);
  const asked = Math.min(retryAfterMs ?? 0, LONGEST_OUTAGE_WAIT_MS);
  // Without a fallback, an outage delays only the units that hit it, since a single request may be its cause.
  return pause(Math.max(backoff, asked), waited + 1, others.length > 0 ? policy.avoidMs : reason === "llm_rate_limit");
}
