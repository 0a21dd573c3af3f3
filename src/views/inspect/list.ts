// Lists of top-level runs. Each entry comes from the same view as `status` does, so the two cannot disagree.
import { runsPlan } from "../../flow/run-labels.ts";
import { damageOf, type KernelReader, type Run, type RunFilter, toFailure } from "../../kernel/index.ts";
import { errorView } from "../format.ts";
import type { RunStatus, RunSummary, RunView } from "../types.ts";
import { rowStatus, rowStatusesOf } from "./status.ts";
import { summarize, summaryOf } from "./summary.ts";
import { Watch } from "./watch.ts";

/** Yields runs newest first, in pages of the filter's `limit`. */
export async function* pagesOfRuns(kernel: KernelReader, filter: RunFilter): AsyncGenerator<Run[]> {
  for (let page: Run[] | undefined; !page || page.length === filter.limit; ) {
    page = await kernel.list({ ...filter, before: page?.at(-1) ?? filter.before });
    yield page;
  }
}

async function briefViewOf(kernel: KernelReader, run: Run): Promise<RunView> {
  return (await new Watch(kernel, run.id, { withoutEndedChildren: true }).refresh(run)).run;
}

/** Returns a run's status. The events are read only if the run's row does not settle it. */
export async function statusOf(kernel: KernelReader, run: Run): Promise<RunStatus> {
  const row = rowStatus(kernel, run);
  const isOpen = (row === "running" || (row === "waiting" && runsPlan(run))) && !damageOf(run);
  return isOpen ? (await briefViewOf(kernel, run)).status : row;
}

export async function runsWithStatus(
  kernel: KernelReader,
  { status, since = 0, ...filter }: Omit<RunFilter, "statuses"> & { status?: RunStatus; since?: number },
  decide: (kernel: KernelReader, run: Run) => RunStatus | Promise<RunStatus> = statusOf,
): Promise<Run[]> {
  const found: Run[] = [];
  // A row does not distinguish every status, so some runs in a page may not match.
  for await (const page of pagesOfRuns(kernel, { ...filter, statuses: status && rowStatusesOf(status) })) {
    for (const run of page) {
      if (run.createdAt < since) return found;
      if (status === undefined || (await decide(kernel, run)) === status) found.push(run);
      if (found.length === filter.limit) return found;
    }
  }
  return found;
}

/** Returns a run's entry in a list. Damage is reported as that run's error, so that the others can still be listed. */
export async function listEntry(kernel: KernelReader, run: Run, outputs: boolean): Promise<RunSummary> {
  try {
    const damage = damageOf(run);
    if (damage) throw damage;
    const { steps, item, supersededBy, stepsLeftOut, unserved, next, ...summary } = await briefViewOf(kernel, run);
    return outputs ? { ...summary, output: (await summarize(kernel, run, {}, true)).summary.output } : summary;
  } catch (error) {
    const failure = toFailure(error);
    if (failure.code !== "STORE_DAMAGED") throw error;
    return { ...summaryOf(kernel, run, {}), error: errorView(failure) };
  }
}
