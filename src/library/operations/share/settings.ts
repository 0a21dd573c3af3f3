// A plugin engine runs outside the sandbox, and the `sandbox` setting widens it. A project's settings arrive with a
// clone, and a sandboxed unit can edit them, so the user must trust their exact content.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { canonicalJson, fingerprint } from "../../../base/json.ts";
import type { Config } from "../../../plan/config.ts";
import type { Engine } from "../../../plan/plan.ts";
import { Report } from "../../../plan/report.ts";
import { configPaths, readConfigFiles } from "../../../project/config.ts";
import { type Caller, labelOf } from "../../../project/files.ts";
import { isWithin } from "../../disk.ts";
import type { TrustItem } from "../../share/trust.ts";
import { rootsOf } from "../roots.ts";

/** The parts of the configuration that a plan uses and that could give it more rights than a sandboxed unit has. */
export interface ConfigUsage {
  engines: [name: string, engine: Engine][];
  isSandboxed: boolean;
}

export function projectSettings(caller: Caller, config: Config, { engines, isSandboxed }: ConfigUsage): TrustItem[] {
  const plugins = engines.flatMap(([name, engine]) =>
    engine.kind === "agent" && engine.module ? [{ name, ...engine.module }] : [],
  );
  if (plugins.length === 0 && !isSandboxed) return [];
  const { project, config: usersFolder } = rootsOf(caller);
  const isUsers = (path: string): boolean => isWithin(path, usersFolder) || !isWithin(path, project);
  const paths = configPaths(caller).filter((path) => !isUsers(path) || path === join(project, "pawl.yaml"));
  const own = readConfigFiles(paths, caller.cwd, new Report());
  const settings = paths.map((path) => labelOf(path, caller.cwd)).join(", ");
  const files = plugins
    .filter(({ name, path }) => Object.hasOwn(own.engines, name) || !isUsers(path))
    .flatMap(({ name, path }) => [
      { name: `The engine ${name}`, text: canonicalJson(config.engines[name]) },
      { name: labelOf(path, caller.cwd), text: readFileSync(path, "utf8") },
    ]);
  if (isSandboxed && Object.keys(own.sandbox).length > 0)
    files.push({ name: `sandbox in ${settings}`, text: canonicalJson(own.sandbox) });
  const digest = fingerprint([project, files.map(({ text }) => text)]);
  return files.length === 0 ? [] : [{ bundle: "project", source: undefined, files, digest }];
}
