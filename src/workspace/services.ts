import type { Secrets } from "../plan/secrets.ts";
import type { RunFolders } from "../process/files.ts";
import type { CommandRequest, Outcome, UnitControl, Verdict } from "../process/unit.ts";
import type { Vault } from "../secrets/vault.ts";
import { RunSecrets } from "./secrets.ts";
import type { Store } from "./store/store.ts";

/** The services of this machine that workspaces use. */
export interface WorkspaceServices {
  store: Store;
  folders: RunFolders;
  vault: Vault;
  /** The environment for git. */
  env: NodeJS.ProcessEnv;
  /** Runs a `setup` or a gate's command. `secrets` are extra values to redact from its output. */
  check(request: CommandRequest, control: UnitControl, secrets: string[]): Promise<Outcome<Verdict>>;
  /** The variables of a program's unit whose values must never be stored. A request holds a placeholder for each. */
  withheld?: Map<string, string>;
}

/** Reads the run's secrets at the time of use, as a unit does. `env` is a unit's own variables, which may be secret. */
export function secretsOf(
  services: WorkspaceServices,
  run: string,
  secrets: Secrets,
  env: Record<string, string> = {},
): RunSecrets {
  const given = { ...env, ...Object.fromEntries(services.withheld ?? []) };
  return new RunSecrets(services.folders.of(run), services.vault.open({ env: given, secrets }).secrets);
}
