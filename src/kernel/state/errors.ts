import type { Duration } from "../../base/duration.ts";
import { brand, type ErrorDetails, PawlError } from "../../base/errors.ts";
import type { JsonObject } from "../../base/json.ts";
import { fieldsOf } from "./error-fields.ts";
import type { Failure } from "./events.ts";
import { timeLeft } from "./time-left.ts";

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

/** Stops the run as `blocked`: nothing is wrong with its work, and it can go on once the cause is fixed. */
export class BlockedError extends NonRetryableError {
  override name = "BlockedError";
}

/** Puts a step off without counting the attempt, and pauses its slot for every run meanwhile. For rate limits. */
export class PauseError extends WorkflowError {
  override name = "PauseError";
  readonly ms: number;

  constructor(message: string, { duration, ...rest }: FailureOptions & { duration: Duration }) {
    super(message, { code: "PAUSED", ...rest });
    this.ms = timeLeft(duration);
  }
}

/**
 * What a failed step throws. It is made from the record, so it is the same live and on replay. It has the original's
 * `cause`, `errors` and fields, but not its class.
 *
 * @example
 * catch (error) { if (error instanceof StepError && error.failure.fields?.status === 404) return null; throw error; }
 */
export class StepError extends WorkflowError {
  override name = "StepError";
  readonly step: string;
  readonly failure: Failure;
  /** For a map, what its other items in flight threw. */
  readonly others: unknown[] = [];

  constructor(step: string, failure: Failure) {
    super(failure.message, failure);
    this.step = step;
    this.failure = failure;
    if (failure.stack) this.stack = failure.stack;
    restoreInner(this, failure);
  }
}

brand({ WorkflowError, NonRetryableError, BlockedError, PauseError, StepError });

/** One record holds this many errors, counting causes and members, so that a cycle or a huge aggregate stays small. */
const MOST_ERRORS = 16;

/** A record has a place of its own for each of these, or no use for it. */
const NOT_FIELDS = ["name", "message", "stack", "cause"];
const NOT_PAWL_FIELDS = [...NOT_FIELDS, "hint", "problems", "details", "failure", "ms"];

/** Makes the record of whatever was thrown. */
export function toFailure(error: unknown): Failure {
  if (error instanceof StepError) return error.failure;
  const failure = describe(error);
  // Breadth first, so that a long chain under one member leaves room for the others.
  const described: [unknown, Failure][] = [[error, failure]];
  const add = (inner: unknown): Failure[] => {
    if (inner === undefined || described.length === MOST_ERRORS || described.some(([seen]) => seen === inner))
      return [];
    const record = describe(inner);
    described.push([inner, record]);
    return [record];
  };
  for (const [each, record] of described) {
    const [cause] = add(Object(each).cause ?? undefined);
    const errors = membersOf(each)?.slice(0, MOST_ERRORS).flatMap(add);
    Object.assign(record, cause && { cause }, errors && { errors });
    if (errors && record.message === "") record.message = errors.map(({ message }) => message).join("; ");
  }
  return failure;
}

function membersOf(error: unknown): unknown[] | undefined {
  const { errors } = Object(error);
  if (!Array.isArray(errors)) return undefined;
  return error instanceof AggregateError || errors[0] instanceof Error ? errors : undefined;
}

/** The record of one error, without those inside it. */
function describe(error: unknown): Failure {
  if (error instanceof StepError) {
    const { cause: _cause, errors: _errors, ...own } = error.failure;
    return own;
  }
  if (typeof error !== "object" || error === null) return { name: "Error", message: String(error) };
  const { name, message, code, stack } = error as Record<string, unknown>;
  const kept = [typeof code === "string" ? "code" : "", membersOf(error) ? "errors" : ""];
  const fields = fieldsOf(error, [...(error instanceof PawlError ? NOT_PAWL_FIELDS : NOT_FIELDS), ...kept]);
  const failure: Failure = {
    name: typeof name === "string" ? name : "Error",
    message: typeof message === "string" ? message : JSON.stringify(fields ?? {}),
    ...(fields && { fields }),
  };
  if (typeof code === "string") failure.code = code;
  if (error instanceof PawlError) failure.hint = error.hint;
  else if (typeof stack === "string") failure.stack = stack;
  if (error instanceof WorkflowError) failure.details = storable(error.details);
  if (error instanceof BlockedError) failure.blocked = true;
  return failure;
}

/** Makes an `Error` that looks like the one which was recorded. */
export function fromFailure(failure: Failure): Error {
  const { cause: _cause, errors: _errors, fields: _fields, ...own } = failure;
  return restoreInner(Object.assign(new Error(), { stack: `${own.name}: ${own.message}` }, own), failure);
}

/** Gives an error the cause, the members and the fields of a record. A field never replaces a property that it has. */
export function restoreInner<Restored extends Error>(error: Restored, { cause, errors, fields }: Failure): Restored {
  const free = Object.entries(fields ?? {}).filter(([key]) => !(key in error));
  const inner = { ...(cause && { cause: fromFailure(cause) }), ...(errors && { errors: errors.map(fromFailure) }) };
  return Object.assign(error, Object.fromEntries(free), inner);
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
    if (each instanceof StepError) for (const other of each.others) errors.add(other);
    if (each instanceof AggregateError) for (const inner of each.errors) errors.add(inner);
    if (each instanceof Error) errors.add(each.cause);
  }
  return steps;
}

/** `retrying` is a step that was still failing, whose error is likely why the run is late. */
export function deadlineError(run: string, retrying?: [step: string, failure: Failure]): PawlError {
  const why = retrying ? `. Step ${retrying[0]} had failed with: ${retrying[1].message}` : "";
  return new PawlError("DEADLINE_EXCEEDED", `Run ${run} did not finish by its deadline${why}`, {
    cause: retrying && fromFailure(retrying[1]),
  });
}
