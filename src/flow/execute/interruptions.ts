// An outage, a limit and an account that needs a person say nothing about the work. So they use no attempt, and neither
// `retry` nor `on_error` may act on them.
import { BlockedError, type Failure, PauseError } from "../../kernel/index.ts";
import type { FailureReason } from "../../plan/plan.ts";
import type { UnitFailure } from "../../process/unit.ts";
import { unitError } from "../errors.ts";
import { BUDGET_EXCEEDED } from "../limits/budget.ts";

interface Patience {
  /** How many waits in a row come before the run is blocked. */
  waits: number;
  longestMs: number;
  /** How long an engine that has a fallback is left alone. */
  avoidMs: number;
  hint: string;
}

const FIRST_WAIT_MS = 1000;
const LONGEST_OUTAGE_WAIT_MS = 300_000;
const MOVE = "To move the rest of the work, add `--engine <name>`.";

const PATIENCE: Partial<Record<FailureReason, Patience>> = {
  // About five minutes.
  unavailable: { waits: 10, longestMs: 60_000, avoidMs: 60_000, hint: `Resume when the service is back. ${MOVE}` },
  // About an hour. A limit that names its reset is waited for however long that takes.
  llm_rate_limit: { waits: 20, longestMs: 300_000, avoidMs: 60_000, hint: `Resume when the limit has ended. ${MOVE}` },
  auth: { waits: 0, longestMs: 0, avoidMs: 300_000, hint: `See to the key or the account, then resume. ${MOVE}` },
};

const ENGINE_CODES = Object.keys(PATIENCE).map((reason) => reason.toUpperCase());

/** Whether other work on the same engine would meet this too. */
export function isEnginesFault(failure: { code?: string } | undefined): boolean {
  return ENGINE_CODES.includes(failure?.code ?? "");
}

/** Such an attempt counts as no unit, and its conversation goes on. */
export function isInterruption(failure: { code?: string } | undefined): boolean {
  return isEnginesFault(failure) || failure?.code === BUDGET_EXCEEDED;
}

/** An outage of the last engine holds up only the units that meet it, since one request alone may be its cause. */
export function pausesEngine({ details }: Failure): boolean {
  return details?.pausesEngine === true;
}

/** `fallback`: another engine can take the work. `retry`: the failure is of an engine that the work has already left. */
export type Alternative = "fallback" | "retry" | undefined;

/** What an attempt ends in when its engine, and not its work, has failed. Undefined for a unit's own failure. */
export function interruptionOf(
  failure: UnitFailure,
  last: Failure | undefined,
  alternative: Alternative,
): BlockedError | PauseError | undefined {
  const { reason, retryAfterMs, hasProgressed } = failure;
  const patience = PATIENCE[reason];
  if (!patience) return undefined;
  const { message, code, details } = unitError(failure);
  const waited = last?.blocked || hasProgressed ? 0 : Number(last?.details?.waits ?? 0);
  const pause = (duration: number, waits: number, pausesEngine: boolean): PauseError =>
    new PauseError(message, { code, details: { ...details, waits, pausesEngine }, duration });

  if (alternative === "retry") return pause(0, waited, false);
  if (reason === "llm_rate_limit" && retryAfterMs) return pause(retryAfterMs, alternative ? waited : 0, true);
  if (alternative === "fallback") return pause(patience.avoidMs, waited, true);
  if (waited >= patience.waits) return new BlockedError(message, { code, details, hint: patience.hint });
  const backoff = Math.min(FIRST_WAIT_MS * 2 ** waited, patience.longestMs);
  const asked = Math.min(retryAfterMs ?? 0, LONGEST_OUTAGE_WAIT_MS);
  return pause(Math.max(backoff, asked), waited + 1, reason === "llm_rate_limit");
}
