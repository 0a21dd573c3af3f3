import type { Secrets } from "../plan/secrets.ts";
import type { RunFolders } from "../process/files.ts";
import type { CommandRequest, Outcome, UnitControl, Verdict } from "../process/unit.ts";
import type { Vault } from "../secrets/vault.ts";
import { RunSecrets } from "./secrets.ts";
import type { Store } from "./store/store.ts";

/** What workspaces need of this machine. */
export interface Tools {
  store: Store;
  folders: RunFolders;
  vault: Vault;
  /** For git. */
  env: NodeJS.ProcessEnv;
  /** Runs a `setup`, or a gate's command. `secrets` are more values that its output must not show. */
  check(request: CommandRequest, control: UnitControl, secrets: string[]): Promise<Outcome<Verdict>>;
  /** The variables of a program's unit, whose values may be stored nowhere. A request has a stand-in for each. */
  withheld?: Map<string, string>;
}

/** Secrets are read when they are needed, as a unit's are. `env` is a unit's own variables, since some may be secrets. */
export function secretsOf(tools: Tools, run: string, secrets: Secrets, env: Record<string, string> = {}): RunSecrets {
  const given = { ...env, ...Object.fromEntries(tools.withheld ?? []) };
  return new RunSecrets(tools.folders.of(run), tools.vault.open({ env: given, secrets }).secrets);
}
