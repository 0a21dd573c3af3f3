// Stores the tools that each unit's agent was last refused, so that its gate learns of them even after a crash.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { AttemptKey, RunFolders } from "../process/files.ts";
import { StateFile } from "./state-file.ts";

type Unit = Pick<AttemptKey, "runId" | "name">;

export function deniedOf(folders: RunFolders, { runId, name }: Unit): string[] {
  if (!existsSync(join(folders.root, runId))) return [];
  return new StateFile<string[]>(folders, runId, `denied ${name}`).read().tools ?? [];
}

export function keepDenied(folders: RunFolders, unit: Unit, tools: string[]): void {
  if (tools.length > 0 || deniedOf(folders, unit).length > 0)
    new StateFile<string[]>(folders, unit.runId, `denied ${unit.name}`).write("tools", tools);
}
