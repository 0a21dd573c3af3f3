import type { Json } from "../../base/json.ts";
import type { Amount } from "../../flow/limits/budget.ts";
import {
  damageOf,
  type Failure,
  type Kernel,
  type Run,
  type RunFilter,
  toFailure,
  type Usage,
} from "../../kernel/index.ts";
import type { Labels } from "../../runs/session.ts";
import { branchNameOf } from "../../workspace/branch/name.ts";
import type { ErrorView, RunStatus, RunSummary } from "../types.ts";

interface SpentBudget {
  path: string[];
  kind: Amount;
  used: number;
}

export function spentBudget(failure: Failure | undefined): SpentBudget | undefined {
  return failure?.details?.budget as SpentBudget | undefined;
}

export function errorView({ code = "FAILED", message, hint, details }: Failure): ErrorView {
  return { code, message, hint, tail: (details?.tail as string | undefined) || undefined };
}

export function timeView(ms: number): string {
  return new Date(ms).toISOString();
}

/** The items above a child run, from those above its parent and its own. */
export function withinItem(above: string[] | undefined, item: string | undefined): string[] | undefined {
  return item === undefined ? above : [...(above ?? []), item];
}

export function statusOf(kernel: Kernel, run: Run): RunStatus {
  return run.status === "running" && !kernel.isHeld(run) ? "interrupted" : run.status;
}

/** Top-level runs, newest first, in pages of the filter's `limit`. */
export async function* pagesOfRuns(kernel: Kernel, filter: RunFilter): AsyncGenerator<Run[]> {
  for (let page: Run[] | undefined; !page || page.length === filter.limit; ) {
    page = await kernel.list({ ...filter, before: page?.at(-1) });
    yield page;
  }
}

export async function runsWithStatus(
  kernel: Kernel,
  { status, ...filter }: Pick<RunFilter, "scope" | "workflow" | "limit"> & { status?: RunStatus },
): Promise<Run[]> {
  const statuses = status && [status === "interrupted" ? "running" : status];
  const found: Run[] = [];
  // Only the operating system can tell `interrupted` from `running`, so a page may give fewer than it holds.
  for await (const page of pagesOfRuns(kernel, { ...filter, statuses })) {
    for (const run of page) if (status === undefined || statusOf(kernel, run) === status) found.push(run);
    if (found.length >= filter.limit) break;
  }
  return found.slice(0, filter.limit);
}

/** What a run's row says of it. `usage` is that of its whole tree. */
function summaryOf(kernel: Kernel, run: Run, usage: Usage): RunSummary {
  const { folder = "", branch } = run.labels as Partial<Labels>;
  return {
    id: run.id,
    workflow: run.title,
    status: statusOf(kernel, run),
    output: null,
    error: run.status === "canceled" ? { code: "CANCELED", message: "The run was canceled" } : null,
    usage: {
      units: usage.units ?? 0,
      tokens: usage.tokens ?? 0,
      costUsd: usage.unpriced || usage.cutShort ? null : Number((usage.costUsd ?? 0).toFixed(9)),
      ...(usage.cutShort && { cutShort: usage.cutShort }),
    },
    folder,
    branch: branch && branchNameOf(run.title, run.id, branch === true ? undefined : branch),
    queue: run.queue ?? undefined,
    createdAt: timeView(run.createdAt),
    updatedAt: timeView(run.updatedAt),
  };
}

/** The same, with how the run ended. */
export async function summarize(
  kernel: Kernel,
  run: Run,
  usage: Usage,
  outputs: boolean,
): Promise<{ summary: RunSummary; failure?: Failure }> {
  const stop = run.status === "completed" && !outputs ? undefined : await kernel.outcome(run, { values: outputs });
  const failure = stop?.data?.error;
  const summary = summaryOf(kernel, run, usage);
  summary.output = (kernel.decode(stop?.value) as Json | undefined) ?? null;
  if (failure) summary.error = errorView(failure);
  return { summary, failure };
}

/** A run as it is listed. A damaged one has that as its error, and keeps no other from being listed. */
export async function listEntry(kernel: Kernel, run: Run, outputs: boolean): Promise<RunSummary> {
  try {
    const { summary } = await summarize(kernel, run, await kernel.usage(run.id), outputs);
    const damage = damageOf(run);
    return damage ? { ...summary, error: errorView(toFailure(damage)) } : summary;
  } catch (error) {
    const failure = toFailure(error);
    if (failure.code !== "STORE_DAMAGED") throw error;
    return { ...summaryOf(kernel, run, {}), error: errorView(failure) };
  }
}
