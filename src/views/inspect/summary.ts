import type { Json } from "../../base/json.ts";
import type { Amount } from "../../flow/limits/budget.ts";
import type { Labels } from "../../flow/run-labels.ts";
import type { Failure, KernelReader, Run, Usage } from "../../kernel/index.ts";
import { branchNameOf } from "../../workspace/branch/name.ts";
import { errorView, spendOf, timeView } from "../format.ts";
import type { RunSummary } from "../types.ts";
import { rowStatus } from "./status.ts";

interface SpentBudget {
  path: string[];
  kind: Amount;
  used: number;
}

export function spentBudget(failure: Failure | undefined): SpentBudget | undefined {
  return failure?.details?.budget as SpentBudget | undefined;
}

/** Builds a summary from a run's row alone. `usage` is that of its whole tree. */
export function summaryOf(kernel: KernelReader, run: Run, usage: Usage): RunSummary {
  const { folder = "", branch, mocked } = run.labels as Partial<Labels>;
  return {
    id: run.id,
    workflow: run.title,
    status: rowStatus(kernel, run),
    output: null,
    error: run.status === "canceled" ? { code: "CANCELED", message: "The run was canceled" } : null,
    usage: spendOf(usage),
    folder,
    branch: branch && branchNameOf(run.title, run.id, branch === true ? undefined : branch),
    mocked,
    queue: run.queue ?? undefined,
    createdAt: timeView(run.createdAt),
    updatedAt: timeView(run.updatedAt),
  };
}

/** Builds a summary that also has the run's output or error. */
export async function summarize(
  kernel: KernelReader,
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
