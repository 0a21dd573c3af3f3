import type { Json } from "../../base/json.ts";
import { combineErrors } from "../errors.ts";
import { handlingNote } from "../job.ts";
import type { Scope } from "../scope.ts";
import { jobFor, startOf } from "./order.ts";
import type { Routing } from "./route.ts";
import { runStep, skipStep } from "./step.ts";

/** Runs the `if` steps in order. Each sees all failures so far, including those of earlier `if` steps. */
export async function runHandlers(scope: Scope, routing: Routing, before: unknown[]): Promise<unknown[]> {
  const errors: unknown[] = [];
  for (const step of scope.plan.steps.filter((each) => each.if)) {
    const error = errorForHandler([...before, ...errors]);
    const job = jobFor(scope, step, routing, startOf(scope), error);
    if (before.length > 0) job.emitOnce(handlingNote(scope), { type: "handling" });
    const end = error || step.if === "always" ? await runStep(job, routing) : skipStep(job);
    if (end.error) errors.push(end.error);
  }
  return errors;
}

function errorForHandler(errors: unknown[]): Json {
  if (errors.length === 0) return null;
  const { code, message, details } = combineErrors(errors, "step");
  return { code, message, tail: details?.tail ?? null };
}
