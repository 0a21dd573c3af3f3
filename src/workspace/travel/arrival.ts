// A run that returns to a machine must not pick up what it left there earlier, such as a unit's finished spool.
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { endProcesses } from "../../process/stop.ts";
import { writeJson } from "../disk.ts";
import type { WorkspaceServices } from "../services.ts";
import { endTurns } from "../turns.ts";

const HOLDER_FILE = "holder.json";
/** Matches the files that stay valid wherever the run has been in the meantime. */
const KEPT_FILES = /^(artifacts|earlier-)|\.fingerprints$/;

/** Returns the id that this machine has in the run's sync state, if the run has been here before. */
export function holderHere({ folders }: Pick<WorkspaceServices, "folders">, run: string): string | undefined {
  const file = join(folders.root, run, HOLDER_FILE);
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : undefined;
}

export function newHolder({ folders }: WorkspaceServices, run: string): string {
  const holder = randomUUID();
  writeJson(join(folders.of(run), HOLDER_FILE), holder);
  return holder;
}

/** Moves aside this machine's files for a run and the children that run beside it. `gc` removes them with the run. */
export async function setAside(services: WorkspaceServices, run: string, children: string[]): Promise<void> {
  const { folders, store } = services;
  const present = [run, ...children].filter((id) => existsSync(join(folders.root, id)));
  await endProcesses(folders.root, present);
  for (const id of present) {
    const folder = join(folders.root, id);
    const earlier = join(folder, `earlier-${Date.now()}`);
    for (const name of readdirSync(folder).filter((each) => !KEPT_FILES.test(each))) {
      mkdirSync(earlier, { recursive: true });
      renameSync(join(folder, name), join(earlier, name));
    }
  }
  endTurns(services, run);
  for (const table of ["journal", "scans", "writes"]) store.database.query(`DELETE FROM ${table} WHERE run = ?`, run);
}
