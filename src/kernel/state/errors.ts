import { type ErrorDetails, messageOf, PawlError } from "../../base/errors.ts";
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

/** What a failed step throws. It is made from the record, so it is the same live and on replay. */
export class StepError extends WorkflowError {
  override name = "StepError";
  readonly step: string;
  readonly failure: Failure;

  constructor(step: string, failure: Failure) {
    super(failure.message, failure);
    this.step = step;
    this.failure = failure;
  }
}

export function toFailure(error: unknown): Failure {
  if (error instanceof StepError) return error.failure;
  const failure: Failure = { name: error instanceof Error ? error.name : "Error", message: messageOf(error) };
  if (error instanceof PawlError) Object.assign(failure, { code: error.code, hint: error.hint });
  if (error instanceof WorkflowError) failure.details = error.details;
  if (error instanceof BlockedError) failure.blocked = true;
  return failure;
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
