import { decodePlan } from "../plan/decode.ts";
import { secretValues } from "../runs/credentials.ts";
import { redact } from "../secrets/redactor.ts";

/**
 * Redacts a stored plan's secrets from the value. A value that holds none is returned as it is, for the kernel to
 * check.
 */
export function redactFor(plan: string, hash: string, value: unknown): unknown {
  const secrets = secretValues(process.env, decodePlan(plan, hash));
  const text = JSON.stringify(value ?? null);
  const redacted = redact(JSON.parse(text), secrets);
  return JSON.stringify(redacted) === text ? value : redacted;
}
