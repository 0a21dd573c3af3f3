import { type Duration, toMs } from "../base/duration.ts";
import { PawlError } from "../base/errors.ts";
import { checkName, type Kernel, type Run } from "../kernel/index.ts";
import { ENDED, findOldRuns, finishRemovals } from "../runs/prune/index.ts";
import { Session } from "../runs/session.ts";
import { checkKeys } from "./options.ts";

export interface PruneOptions {
  /** Since the run ended. */
  olderThan: Duration;
  workflow?: string;
  /** Default: all three. */
  statuses?: readonly ("completed" | "failed" | "canceled")[];
  /** Only says what would be removed. */
  dryRun?: boolean;
}

export interface Pruned {
  /** The ids of top-level runs. */
  removed: string[];
  /** Those that are old enough, and that something still needs. */
  kept: { id: string; reason: string }[];
}

export async function prune(kernel: Kernel, options: PruneOptions): Promise<Pruned> {
  checkKeys("prune", options ?? {}, ["olderThan", "workflow", "statuses", "dryRun"]);
  if (options?.olderThan === undefined) throw new PawlError("OPTION_INVALID", 'prune needs olderThan, such as "30d"');
  const { olderThan, workflow, statuses = ENDED, dryRun } = options;
  if (workflow !== undefined) checkName("A workflow's name", workflow);
  if (!Array.isArray(statuses) || !statuses.every((status) => ENDED.includes(status)))
    throw new PawlError("OPTION_INVALID", `prune's statuses must be a list of these: ${ENDED.join(", ")}`);
  // Units keep their files where the command line does, whatever the database. No process is started here.
  const session = new Session({ cwd: process.cwd(), env: process.env, supervisor: "" });
  const place = { kernel, runsFolder: session.runsFolder, units: () => session.units() };
  const where = (run: Run): boolean =>
    statuses.includes(run.status) && (workflow === undefined || [run.workflow, run.title].includes(workflow));
  if (!dryRun) await finishRemovals(place);
  const { runs, remove } = await findOldRuns(place, { olderThanMs: toMs(olderThan), where });
  return {
    removed: dryRun ? runs.flatMap(({ id, spared }) => (spared ? [] : id)) : await remove(),
    kept: runs.flatMap(({ id, spared }) => (spared ? { id, reason: spared } : [])),
  };
}
