import { messageOf, PawlError } from "../../base/errors.ts";
import type { Host } from "../host.ts";
import type { Outcome, UnitControl, UnitRequest } from "../types.ts";
import { MARK, redact } from "./redactor.ts";
import type { Vault } from "./vault.ts";

/** Later steps will not see what the unit said, and the author should not have to guess why. */
export function noticeRedaction(result: string, secrets: string[], control: UnitControl): void {
  if (secrets.length === 0 || !result.includes(MARK)) return;
  control.emit({ type: "notice", text: `A secret in its result was replaced by ${MARK}.` });
}

function redactOutcome<T>(outcome: Outcome<T>, secrets: string[]): Outcome<T> {
  if (outcome.ok) return { ...outcome, value: redact(outcome.value, secrets) };
  return { ...outcome, message: redact(outcome.message, secrets), tail: redact(outcome.tail, secrets) };
}

/**
 * Gives an engine its variables, and redacts all that it gives back. The keeper cannot do that alone: a model API's reply
 * never passes through it, and an agent may spread one secret over several events.
 */
export async function guard<Request extends UnitRequest, T>(
  vault: Vault,
  hostFor: (secrets: string[]) => Host,
  request: Request,
  control: UnitControl,
  work: (request: Request, control: UnitControl, host: Host) => Promise<Outcome<T>>,
): Promise<Outcome<T>> {
  const { env, secrets } = vault.open(request);
  const emit: UnitControl["emit"] = (event) =>
    control.emit("text" in event ? { ...event, text: redact(event.text, secrets) } : event);
  try {
    const outcome = redactOutcome(await work({ ...request, env }, { ...control, emit }, hostFor(secrets)), secrets);
    if (outcome.ok && secrets.length > 0) noticeRedaction(JSON.stringify(outcome.value), secrets, control);
    return outcome;
  } catch (error) {
    const message = redact(messageOf(error), secrets);
    if (message === messageOf(error)) throw error;
    throw error instanceof PawlError ? new PawlError(error.code, message, { hint: error.hint }) : new Error(message);
  }
}
