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
  /** For how long other engines are preferred to it. */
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

/** What a unit's failure means for other units on its engine, as the kernel's `isPausedBy` takes it. */
export function pausesEngine({ details }: Failure): boolean | number {
  return (details?.pausesEngine as boolean | number | undefined) ?? false;
}

/** Where a unit's attempt was made. */
export interface Placement {
  engine: string;
  /** The unit's other engines. */
  others: string[];
  /** When the run was started or last resumed. Each engine has its full patience from then on. */
  since: number;
}

/** By engine: how many times in a row a unit has waited for it, or that it has waited all that it will. */
type Waits = Record<string, number | "exhausted">;

function waitsSoFar(last: Failure | undefined, since: number): Waits {
  return last?.details?.since === since && !last.blocked ? (last.details.waits as Waits) : {};
}

/**
 * What an attempt ends in when its engine, and not its work, has failed. Undefined for a unit's own failure. Each engine is
 * waited for as if it were the only one, and the run is blocked when none is left to wait for.
 */
export function interruptionOf(
  failure: UnitFailure & { engine?: string },
  last: Failure | undefined,
  { engine, others, since }: Placement,
): BlockedError | PauseError | undefined {
  const { reason, retryAfterMs, hasProgressed } = failure;
  const patience = PATIENCE[reason];
  if (!patience) return undefined;
  const { message, code, details } = unitError(failure);
  const waits = waitsSoFar(last, since);
  const waited = hasProgressed ? 0 : (waits[engine] ?? 0);
  const pause = (duration: number, count: Waits[string], pausesEngine: boolean | number): PauseError =>
    new PauseError(message, {
      code,
      duration,
      details: { ...details, since, waits: { ...waits, [engine]: count }, pausesEngine },
    });

  // The failure is that of an engine which the work has already left.
  if (failure.engine !== undefined) return pause(0, waited, false);
  if (reason === "llm_rate_limit" && retryAfterMs) return pause(retryAfterMs, 0, true);
  if (waited === "exhausted" || waited >= patience.waits) {
    if (others.some((other) => waits[other] !== "exhausted"))
      return pause(patience.avoidMs, "exhausted", patience.avoidMs);
    return new BlockedError(message, { code, details, hint: patience.hint });
  }
  const backoff = Math.min(FIRST_WAIT_MS * 2 ** waited, patience.longestMs);
  const asked = Math.min(retryAfterMs ?? 0, LONGEST_OUTAGE_WAIT_MS);
  // An outage of a lone engine holds up only the units that meet it, since one request alone may be its cause.
  return pause(
    Math.max(backoff, asked),
    waited + 1,
    others.length > 0 ? patience.avoidMs : reason === "llm_rate_limit",
  );
}
