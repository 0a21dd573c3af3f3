import { type Duration, toMs } from "../../base/duration.ts";
import { brand, type ErrorDetails, messageOf, PawlError } from "../../base/errors.ts";
import type { JsonObject } from "../../base/json.ts";
import type { Failure } from "./events.ts";

export interface FailureOptions extends ErrorDetails {
  code?: string;
  /** Stored with the error, and there again on replay. */
  details?: JsonObject;
}

/** An error that keeps its code, hint and details when it is stored. */
export class WorkflowError extends PawlError {
  override name = "WorkflowError";
  readonly details: JsonObject | undefined;

  constructor(message: string, { code = "FAILED", details, ...rest }: FailureOptions = {}) {
    super(code, message, rest);
    this.details = details;
  }
}

/** Fails a step at once, whatever its retry policy. */
export class NonRetryableError extends WorkflowError {
  override name = "NonRetryableError";
}

/** Stops the run as `blocked`: nothing is wrong with its work, and it can go on once the cause is mended. */
export class BlockedError extends NonRetryableError {
  override name = "BlockedError";
}

/** Puts a step off without counting the attempt, and pauses its slot for every run meanwhile. For rate limits. */
export class PauseError extends WorkflowError {
  override name = "PauseError";
  readonly ms: number;

  constructor(message: string, { duration, ...rest }: FailureOptions & { duration: Duration }) {
    super(message, { code: "PAUSED", ...rest });
    this.ms = toMs(duration);
  }
}

/** What a failed step throws. It is made from the record, so it is the same live and on replay. */
export class StepError extends WorkflowError {
  override name = "StepError";
  readonly step: string;
  readonly failure: Failure;

  constructor(step: string, failure: Failure) {
    super(failure.message, failure);
    this.step = step;
    this.failure = failure;
    if (failure.stack) this.stack = failure.stack;
  }
}

brand({ WorkflowError, NonRetryableError, BlockedError, PauseError, StepError });

export function toFailure(error: unknown): Failure {
  if (error instanceof StepError) return error.failure;
  if (!(error instanceof Error)) return { name: "Error", message: messageOf(error) };
  const failure: Failure = { name: error.name, message: error.message };
  if ("code" in error && typeof error.code === "string") failure.code = error.code;
  if (error instanceof PawlError) failure.hint = error.hint;
  else failure.stack = error.stack;
  if (error instanceof WorkflowError) failure.details = storable(error.details);
  if (error instanceof BlockedError) failure.blocked = true;
  return failure;
}

/** Details that cannot be stored must not cost the error its record. */
function storable(details: JsonObject | undefined): JsonObject | undefined {
  try {
    return details && JSON.parse(JSON.stringify(details));
  } catch {
    return undefined;
  }
}

/** The failed steps behind an error, found through `cause` and AggregateError. A resume reopens them. */
export function stepsBehind(error: unknown): string[] {
  const steps: string[] = [];
  const errors = new Set([error]);
  for (const each of errors) {
    if (each instanceof StepError) steps.push(each.step);
    if (each instanceof AggregateError) for (const inner of each.errors) errors.add(inner);
    if (each instanceof Error) errors.add(each.cause);
  }
  return steps;
}
