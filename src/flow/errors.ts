import { messageOf, PawlError } from "../base/errors.ts";
import type { Json, JsonObject } from "../base/json.ts";
import { schemaErrors } from "../base/schema.ts";
import { BlockedError, toFailure, WorkflowError } from "../kernel/index.ts";
import type { Schema } from "../plan/plan.ts";
import type { UnitFailure } from "../process/unit.ts";
import { BUDGET_EXCEEDED } from "./limits/budget.ts";

/** The hint for a failure that a resume would only repeat. */
export const NEEDS_RERUN = "Fix the workflow, then use `pawl rerun`. A resume would fail in the same way.";

export function unitError({ reason, message, tail, retryAfterMs }: UnitFailure): WorkflowError {
  const details = { reason, tail, retryAfterMs } as JsonObject;
  return new WorkflowError(`${message} (${reason})`, { code: reason.toUpperCase(), details });
}

/**
 * Blocks the run on a fault such as a full disk. The unit is not to blame, so `retry` and `on_error` must not apply.
 */
export function machineFault(error: unknown): never {
  if (error instanceof BlockedError) throw error;
  const { code = "MACHINE_FAULT", hint = "Fix the cause, then resume." } = error instanceof PawlError ? error : {};
  throw new BlockedError(messageOf(error), { code, hint });
}

/**
 * Changes an error's message. The code, hint and details stay, and `cause` still leads to the steps that a resume
 * reopens.
 */
function reword(error: unknown, change: (message: string) => string, cause: unknown): WorkflowError {
  const failure = toFailure(error);
  return new (failure.blocked ? BlockedError : WorkflowError)(change(failure.message), { ...failure, cause });
}

export function withPrefix(prefix: string, error: unknown): WorkflowError {
  return reword(error, (message) => `${prefix}: ${message}`, error);
}

/** The error for a wait that is abandoned because the run is stopping. A resume continues it with the same deadline. */
export function abandoned(): BlockedError {
  return new BlockedError("The wait was abandoned because another part of the run stopped", { code: "ABANDONED" });
}

export function isAbandoned(error: unknown): boolean {
  return toFailure(error).code === "ABANDONED";
}

/**
 * Combines errors into one, with the message of the first that is not just a block. A resume reopens all their steps.
 */
export function combineErrors(errors: unknown[], noun: "step" | "item"): WorkflowError {
  const real = errors.filter((error) => !isAbandoned(error));
  const first = real.find((error) => !isBlocked(error)) ?? real[0] ?? errors[0];
  const others = real.length - 1;
  const more = others <= 0 ? "" : ` (and ${others} more ${noun}${others === 1 ? "" : "s"})`;
  return reword(first, (message) => message + more, new AggregateError(errors));
}

export function isBlocked(error: unknown): boolean {
  return toFailure(error).blocked === true;
}

/** Whether `retry` and `on_error` apply. A block, a spent budget and a canceled child are not the unit's fault. */
export function isUnitFailure(error: unknown): boolean {
  return error instanceof PawlError && error.code !== BUDGET_EXCEEDED && error.code !== "CANCELED" && !isBlocked(error);
}

export function reasonOf(error: unknown): unknown {
  const { code, details } = toFailure(error);
  return code === "TIMEOUT" ? "timeout" : details?.reason;
}

export function isSchemaMismatch(error: unknown): boolean {
  return reasonOf(error) === "parse_error" || reasonOf(error) === "validation_error";
}

export function checkOutput(what: string, schema: Schema | undefined, value: Json, cause?: unknown): Json {
  const errors = schema === undefined ? [] : schemaErrors(schema, value);
  if (errors.length === 0) return value;
  const details = { reason: "validation_error" };
  throw new WorkflowError(`${what} does not fit its schema: ${errors.join("; ")}`, {
    code: "VALIDATION_ERROR",
    details,
    cause,
    hint: NEEDS_RERUN,
  });
}
