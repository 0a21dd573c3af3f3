import { join } from "node:path";
import { PawlError } from "../base/errors.ts";
import type { Json, JsonObject } from "../base/json.ts";
import { findCredential } from "../plan/credentials.ts";
import type { Plan } from "../plan/plan.ts";
import { secretsIn } from "../plan/secrets.ts";
import { RunFolders } from "../process/files.ts";
import { secretHistory } from "../process/secret-history.ts";
import type { Environment } from "../project/home.ts";
import { redactOutput } from "../secrets/output.ts";
import { redact } from "../secrets/redactor.ts";
import { Vault } from "../secrets/vault.ts";
import type { Session } from "./session.ts";

/** The secret values that must never be stored for a run or shown. A TypeScript run has no plan. */
export function secretValues(env: Environment, plan: Plan | undefined): string[] {
  return new Vault(env).open({ env: {}, secrets: plan && secretsIn(plan) }).secrets;
}

/** The secrets of the run's whole tree, since a child's plan is part of the root's. */
export async function secretsOf(session: Session, id: string): Promise<string[]> {
  return secretValues(session.env, await session.plan((await session.input(id)).plan));
}

export type Redact = <T>(value: T) => T;

/**
 * Returns a redactor for input that is sent to a run. It also covers secrets that the run had and this process lacks.
 */
export async function redactorOf(session: Session, id: string): Promise<Redact> {
  const secrets = await secretsOf(session, id);
  const history = secretHistory(join(session.runsFolder, (await session.kernel.root(id)).id), secrets);
  return (value) => redactOutput(value, secrets, history);
}

/** Records the run's secrets at its start, because it may wait for a signal before any unit has recorded them. */
export function recordSecrets(session: Session, id: string, plan: Plan): void {
  const secrets = secretValues(session.env, plan);
  if (secrets.length > 0) secretHistory(new RunFolders(session.runsFolder).of(id), secrets).note();
}

/** Refuses params that contain one of the run's secrets, as `--note "$DEPLOY_TOKEN"` would. */
export function refuseSecretParams(plan: Plan, params: JsonObject, env: Environment): void {
  if (Object.keys(params).length === 0) return;
  const secrets = secretValues(env, plan);
  if (secrets.length === 0) return;
  const holdsSecret = (_name: string, value: Json): boolean => {
    const text = JSON.stringify(value);
    return redact(text, secrets) !== text;
  };
  const found = findCredential(plan.params, params, holdsSecret);
  if (found) throw new PawlError("PARAMS_INVALID", found.message, { hint: found.hint });
}
