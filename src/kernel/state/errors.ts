import type { Duration } from "../../base/duration.ts";
import { brand, type ErrorDetails, PawlError } from "../../base/errors.ts";
import type { JsonObject } from "../../base/json.ts";
import { fieldsOf } from "./error-fields.ts";
import type { Failure } from "./events.ts";
import { timeLeft } from "./time-left.ts";

/** The options of `WorkflowError` and its subclasses. */
export interface FailureOptions extends ErrorDetails {
  /** A stable identifier for code to test. The default is `FAILED`. */
  code?: string;
  /** JSON data that is stored with the error and restored on replay. */
  details?: JsonObject;
}

/**
 * An error that keeps its code, hint and details when it is stored. A step that throws it is retried as usual.
 *
 * @example
 * throw new WorkflowError("The card was declined", { code: "DECLINED", details: { order: order.id } });
 */
export class WorkflowError extends PawlError {
  /** The name is `WorkflowError`, unless a subclass replaces it. */
  override name = "WorkflowError";
  /** The JSON data that was stored with the error. */
  readonly details: JsonObject | undefined;

  constructor(message: string, { code = "FAILED", details, ...rest }: FailureOptions = {}) {
    super(code, message, rest);
    this.details = details;
  }
}

/**
 * An error that fails its step at once, whatever the retry policy. Throw it when trying again cannot help.
 *
 * @example
 * if (response.status === 404) throw new NonRetryableError("There is no such customer");
 */
export class NonRetryableError extends WorkflowError {
  /** The name is `NonRetryableError`. */
  override name = "NonRetryableError";
}

/**
 * An error that stops the run as `blocked` and not `failed`. Throw it when something outside the run must change first.
 * The run keeps its finished steps, and continues when it is resumed.
 *
 * @example
 * throw new BlockedError("The API key has expired", { hint: "Renew the key, then resume the run." });
 */
export class BlockedError extends NonRetryableError {
  /** The name is `BlockedError`. */
  override name = "BlockedError";
}

/**
 * An error that retries its step after `duration` without counting the attempt. If the step has a `slot`, that slot is
 * paused for every run in the meantime. Throw it when a service reports a rate limit.
 *
 * @example
 * if (response.status === 429) throw new PauseError("Rate limited", { duration: "30s" });
 */
export class PauseError extends WorkflowError {
  /** The name is `PauseError`. */
  override name = "PauseError";
  /** The length of the pause, in milliseconds. */
  readonly ms: number;

  constructor(message: string, { duration, ...rest }: FailureOptions & { duration: Duration }) {
    super(message, { code: "PAUSED", ...rest });
    this.ms = timeLeft(duration);
  }
}

/**
 * The error that a failed step throws into its workflow. It is rebuilt from the stored failure, so it is the same live
 * and on replay. It has the original error's `cause`, `errors` and fields, but not its class.
 *
 * @example
 * try {
 *   return await step.run({ name: "load" }, load);
 * } catch (error) {
 *   if (error instanceof StepError && error.failure.fields?.status === 404) return null;
 *   throw error;
 * }
 */
export class StepError extends WorkflowError {
  /** The name is `StepError`. */
  override name = "StepError";
  /** The name of the step that failed. */
  readonly step: string;
  /** The error of the step's last attempt, as it was stored. */
  readonly failure: Failure;
  /** For `step.map`, the errors of the other items that were in flight. */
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

/**
 * A stored failure holds at most this many errors, counting causes and members, so that a huge aggregate stays small.
 */
const MAX_ERRORS = 16;

/** These properties are not stored in `fields`, because `Failure` has its own field for them or does not need them. */
const NOT_FIELDS = ["name", "message", "stack", "cause"];
const NOT_PAWL_FIELDS = [...NOT_FIELDS, "hint", "problems", "details", "failure", "ms"];

/** Converts any thrown value to its stored form. */
export function toFailure(error: unknown): Failure {
  if (error instanceof StepError) return error.failure;
  const failure = describe(error);
  // The walk is breadth first, so that a long chain of causes under one member leaves room for the other members.
  const described: [unknown, Failure][] = [[error, failure]];
  const add = (inner: unknown): Failure[] => {
    if (inner === undefined || described.length === MAX_ERRORS || described.some(([seen]) => seen === inner)) return [];
    const record = describe(inner);
    described.push([inner, record]);
    return [record];
  };
  for (const [each, record] of described) {
    const [cause] = add(Object(each).cause ?? undefined);
    const errors = membersOf(each)?.slice(0, MAX_ERRORS).flatMap(add);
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

/** Converts one error, without its cause and members. */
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

/** Rebuilds an `Error` from its stored form. */
export function fromFailure(failure: Failure): Error {
  const { cause: _cause, errors: _errors, fields: _fields, ...own } = failure;
  return restoreInner(Object.assign(new Error(), { stack: `${own.name}: ${own.message}` }, own), failure);
}

/** Copies a stored failure's cause, members and fields onto an error. A field never replaces an existing property. */
export function restoreInner<Restored extends Error>(error: Restored, { cause, errors, fields }: Failure): Restored {
  const free = Object.entries(fields ?? {}).filter(([key]) => !(key in error));
  const inner = { ...(cause && { cause: fromFailure(cause) }), ...(errors && { errors: errors.map(fromFailure) }) };
  return Object.assign(error, Object.fromEntries(free), inner);
}

/** Drops details that are not JSON, so that the error itself can still be stored. */
function storable(details: JsonObject | undefined): JsonObject | undefined {
  try {
    return details && JSON.parse(JSON.stringify(details));
  } catch {
    return undefined;
  }
}

/** Returns the failed steps behind an error, found through `cause` and `AggregateError`. A resume reopens them. */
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

/** Makes the error for a missed deadline. `retrying` is a step that was still failing, which is the likely cause. */
export function deadlineError(run: string, retrying?: [step: string, failure: Failure]): PawlError {
  const why = retrying ? `. Step ${retrying[0]} had failed with: ${retrying[1].message}` : "";
  return new PawlError("DEADLINE_EXCEEDED", `Run ${run} did not finish by its deadline${why}`, {
    cause: retrying && fromFailure(retrying[1]),
  });
}
