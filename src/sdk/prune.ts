import { type Duration, toMs } from "../base/duration.ts";
import { PawlError } from "../base/errors.ts";
import { checkName, type Kernel, type Run } from "../kernel/index.ts";
import { ENDED, findOldRuns, finishRemovals } from "../runs/prune/index.ts";
import { Session } from "../runs/session.ts";
import { checkKeys } from "./options.ts";

/** The options of `pawl.prune`, which select the runs to remove. */
export interface PruneOptions {
  /** Only runs that ended longer ago than this are removed. */
  olderThan: Duration;
  /** Only runs of the workflow with this name are removed. By default, those of every workflow are. */
  workflow?: string;
  /** Only runs with one of these statuses are removed. The default is all three. */
  statuses?: readonly ("completed" | "failed" | "canceled")[];
  /** If this is true, nothing is removed, and the result says what would be. */
  dryRun?: boolean;
}

/** The result of `pawl.prune`. */
export interface Pruned {
  /** The ids of the top-level runs that were removed, or that would be in a dry run. */
  removed: string[];
  /** The runs that are old enough but are still needed, each with the reason. */
  kept: { id: string; reason: string }[];
}

export async function prune(kernel: Kernel, options: PruneOptions): Promise<Pruned> {
  checkKeys("prune", options ?? {}, ["olderThan", "workflow", "statuses", "dryRun"]);
  if (options?.olderThan === undefined) throw new PawlError("OPTION_INVALID", 'prune needs olderThan, such as "30d"');
  const { olderThan, workflow, statuses = ENDED, dryRun } = options;
  if (workflow !== undefined) checkName("A workflow's name", workflow);
  if (!Array.isArray(statuses) || !statuses.every((status) => ENDED.includes(status)))
    throw new PawlError("OPTION_INVALID", `prune's statuses must be a list of these: ${ENDED.join(", ")}`);
  // Units keep their files in the same folder as the CLI's, whatever the database. This session starts no process.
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
