import { existsSync, readFileSync } from "node:fs";
import { fingerprint } from "../../base/json.ts";
import type { LocalUnits } from "../../engines/units.ts";
import type { EnvSource } from "../../plan/plan.ts";
import { LazyWorkspaces } from "../../workspace/index.ts";
import type { Workspaces } from "../../workspace/open.ts";

/** `withheld` holds the variables that a TypeScript workflow passed to a unit. Their values must never be stored. */
export function workspacesFor(
  { host, vault, checkHiding }: LocalUnits,
  withheld?: Map<string, string>,
): LazyWorkspaces {
  return new LazyWorkspaces({ folders: host.folders, env: host.env, vault, check: checkHiding, withheld });
}

export async function workspacesOf(place: { units(): Promise<LocalUnits> }): Promise<Workspaces> {
  return workspacesFor(await place.units()).load();
}

/** Hashes the env files. The digest is stored with the run, so it is kept too short to confirm a guess at a value. */
export function digestEnv(sources: EnvSource[]): string | undefined {
  const files = sources.flatMap(({ from }) => (typeof from === "string" ? [from] : []));
  const texts = files.map((path) => (existsSync(path) ? readFileSync(path, "latin1") : null));
  return files.length === 0 ? undefined : fingerprint(texts).slice(0, 5);
}
