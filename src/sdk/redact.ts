import { decodePlan } from "../plan/decode.ts";
import { secretValues } from "../runs/credentials.ts";
import { redact } from "../secrets/redactor.ts";

/** The value without the secrets of a stored plan. A value that holds none is left for the kernel to check as it is. */
export function redactFor(plan: string, hash: string, value: unknown): unknown {
  const secrets = secretValues(process.env, decodePlan(plan, hash));
  const text = JSON.stringify(value ?? null);
  const redacted = redact(JSON.parse(text), secrets);
  return JSON.stringify(redacted) === text ? value : redacted;
}
