import { existsSync, readFileSync } from "node:fs";
import { fingerprint } from "../../base/json.ts";
import type { LocalUnits } from "../../engines/units.ts";
import type { EnvSource } from "../../plan/plan.ts";
import { LazyWorkspaces } from "../../workspace/index.ts";
import type { Workspaces } from "../../workspace/open.ts";

/** `withheld` is the variables of a program's unit, whose values may be stored nowhere. */
export function workspacesFor(
  { host, vault, checkHiding }: LocalUnits,
  withheld?: Map<string, string>,
): LazyWorkspaces {
  return new LazyWorkspaces({ folders: host.folders, env: host.env, vault, check: checkHiding, withheld });
}

export async function workspacesOf(place: { units(): Promise<LocalUnits> }): Promise<Workspaces> {
  return workspacesFor(await place.units()).load();
}

/** It is stored with a run, and is short so that it is no way to confirm a guess at a value. */
export function digestEnv(sources: EnvSource[]): string | undefined {
  const files = sources.flatMap(({ from }) => (typeof from === "string" ? [from] : []));
  const texts = files.map((path) => (existsSync(path) ? readFileSync(path, "latin1") : null));
  return files.length === 0 ? undefined : fingerprint(texts).slice(0, 5);
}
